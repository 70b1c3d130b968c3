# The same job with its storage on a ReadWriteMany volume.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: { kind: DaskJob }
    patch: |
      - op: add
        path: /spec/job/spec/volumes
        value: [{ name: storage, persistentVolumeClaim: { claimName: fhcr-storage } }]
      - { op: add, path: /spec/job/spec/containers/0/volumeMounts, value: [{ name: storage, mountPath: /storage }] }
      - { op: replace, path: /spec/job/spec/containers/0/env/0/value, value: /storage }
      - { op: remove, path: /spec/job/spec/containers/0/envFrom }
      - { op: add, path: /spec/job/spec/securityContext/fsGroup, value: 10001 } # the group of the folder
      - { op: add, path: /spec/job/spec/securityContext/fsGroupChangePolicy, value: OnRootMismatch }
      - { op: copy, from: /spec/job/spec/securityContext, path: /spec/cluster/spec/worker/spec/securityContext }
      - { op: copy, from: /spec/job/spec/volumes, path: /spec/cluster/spec/worker/spec/volumes }
      - op: copy
        from: /spec/job/spec/containers/0/volumeMounts
        path: /spec/cluster/spec/worker/spec/containers/0/volumeMounts
      - { op: replace, path: /spec/cluster/spec/worker/spec/containers/0/env/0/value, value: /storage }
      - { op: remove, path: /spec/cluster/spec/worker/spec/containers/0/envFrom }
