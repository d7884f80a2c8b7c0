# At its default weight of 1, NodeResourcesFit is outvoted by the scorers that spread.
plugins:
  score:
    enabled:
    - {name: NodeResourcesFit, weight: 5}
    disabled:
    - name: NodeResourcesBalancedAllocation
pluginConfig:
- name: NodeResourcesFit
  args:
    scoringStrategy:
      type: MostAllocated
