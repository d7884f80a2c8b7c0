# Amends what the config inherits from github.com/openshift/api/operator/v1alpha1, whose types take no markers of ours.
# Their fields come out as required, although a typed client sends nil lists as null, which the API server prunes.
# A typed client also sends an unset enum as "".
properties:
  spec:
    required: null
    properties:
      managementState:
        enum: ["", Managed, Unmanaged, Removed]
        description: >-
          managementState is Managed (the default), Unmanaged, by which the operator touches nothing of this config,
          or Removed, by which it deletes all that this config owns. Removing or deleting an active primary is held
          until it is annotated kubescheduler.operator.openshift.io/confirm-removal=true.
      imagePullSpec:
        description: >-
          imagePullSpec is the scheduler's image, which must have kube-scheduler on its PATH. Without it the image is
          the first of: upstream's at version; the operator's IMAGE variable; upstream's at the API server's version.
      imagePullPolicy:
        enum: ["", Always, IfNotPresent, Never]
        description: imagePullPolicy says when the kubelet pulls the scheduler's image. It is Always, IfNotPresent or Never.
      version:
        description: >-
          version is a Kubernetes version such as 1.36.3. It picks upstream's image, unless imagePullSpec is set.
          A minor newer than the API server's is refused, and one more than one minor older draws a warning.
      logging:
        required: null
        description: logging says how much the scheduler logs.
        properties:
          level:
            description: level is the scheduler's -v flag. The higher it is, the more is logged.
          vmodule:
            description: >-
              vmodule is the scheduler's --vmodule flag, a comma-separated list of FILE=LEVEL, such as schedule_one=5.
      resources:
        properties:
          claims:
            description: claims names resource claims of the pod. The scheduler's pod has none, so leave it empty.
          limits: &quantities
            additionalProperties:
              # The generated pattern admits an exponent such as 1e1.5. With that stored, no list of configs could be decoded.
              pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$'
          requests: *quantities
  status:
    properties:
      observedGeneration:
        description: observedGeneration is the metadata.generation that this status, with its conditions, describes.
      state:
        description: state is the management state that is in effect. It is Managed, Unmanaged or Removed.
      taskSummary:
        description: taskSummary says in one line what the operator is doing for this config. It is for people to read.
      conditions:
        description: conditions are Available, Progressing, Degraded, Active and Upgradeable.
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [type]
        items:
          description: One aspect of the scheduler's state.
          required: [type] # The key of a list-map has to be.
          properties:
            type:
              description: >-
                type is Available (a scheduler pod is ready, or none is wanted), Progressing (a change is on its way),
                Degraded (spec is not what runs and will not be, or replicas are short), Active (one of this config's
                pods holds the lease) or Upgradeable (the next Kubernetes minor is safe).
            status:
              description: status is True, False or Unknown.
            lastTransitionTime:
              description: lastTransitionTime is when status last changed.
            reason:
              description: reason is the cause in one CamelCase word. It is AsExpected when all is well.
            message:
              description: message says what happened, what still runs and what to do.
      currentVersionAvailability:
        required: null
        description: currentVersionAvailability describes the pods of the revision that serves.
        properties: &availability
          version:
            description: version is the scheduler's version in this revision.
          updatedReplicas:
            description: updatedReplicas is the number of pods that run this revision.
          readyReplicas:
            description: readyReplicas is the number of those pods that are ready.
          errors:
            description: errors says what is wrong with this revision or its pods.
          generations:
            description: generations records the generation of the scheduler's Deployment.
            items:
              description: The generation of one object.
              required: null
              properties:
                group:
                  description: group is the object's API group.
                resource:
                  description: resource is the object's resource, such as deployments.
                namespace:
                  description: namespace is the object's namespace.
                name:
                  description: name is the object's name.
                lastGeneration:
                  description: lastGeneration is the object's metadata.generation when the operator last saw it.
      targetVersionAvailability:
        required: null
        description: targetVersionAvailability describes the pods of the revision that is being rolled out, if any.
        properties: *availability
