# Any node that fits will do.
plugins:
  preScore:
    disabled:
    - name: "*"
  score:
    disabled:
    - name: "*"
