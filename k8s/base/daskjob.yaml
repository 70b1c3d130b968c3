apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: fhcr-job
  labels: # the operator copies them to every Pod
    app.kubernetes.io/name: fhcr-dask
    app.kubernetes.io/instance: fhcr-job
spec:
  job:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: &pod-security
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: runner
          image: fhcr-dask:0.2.0
          imagePullPolicy: Always
          command: [fhcr-dask, k8s, run]
          env:
            - { name: FHCR_STORAGE, value: "s3://BUCKET/PREFIX" }
            - { name: FHCR_RUN, value: RUN } # what `fhcr-dask k8s upload` prints
            - { name: FHCR_TIMEOUT, value: "600" }
            - { name: FHCR_WORKERS, value: "2" } # processes in all, to size the tasks
            - &cpus
              name: OMP_NUM_THREADS
              valueFrom:
                resourceFieldRef: { resource: limits.cpu }
            - { name: OPENBLAS_NUM_THREADS, value: "1" }
            - { name: NUMBA_NUM_THREADS, value: "1" }
          envFrom: &credentials
            - secretRef: { name: fhcr-s3, optional: true }
          resources:
            requests: { cpu: 250m, memory: 2Gi }
            limits: { cpu: "1", memory: 2Gi }
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: &container-security
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
  cluster:
    spec:
      scheduler:
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *pod-security
          terminationGracePeriodSeconds: 5
          containers:
            - name: scheduler
              image: fhcr-dask:0.2.0
              imagePullPolicy: Always
              command: [dask, scheduler]
              args: [--host=$(POD_IP), --port=8786, --no-dashboard, "--dashboard-address=127.0.0.1:0"]
              env:
                - &pod-ip
                  name: POD_IP
                  valueFrom:
                    fieldRef: { fieldPath: status.podIP }
                - *cpus
              ports:
                - { name: tcp-comm, containerPort: 8786, protocol: TCP }
              readinessProbe:
                tcpSocket: { port: tcp-comm }
                periodSeconds: 5
              resources:
                requests: { cpu: 250m, memory: 1Gi }
                limits: { cpu: "1", memory: 1Gi }
              securityContext: *container-security
        service:
          type: ClusterIP
          selector:
            app.kubernetes.io/instance: fhcr-job
            dask.org/component: scheduler
          ports:
            - { name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP }
      worker:
        replicas: 2
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *pod-security
          terminationGracePeriodSeconds: 5
          containers:
            - name: worker
              image: fhcr-dask:0.2.0
              imagePullPolicy: Always
              # One process of one thread for each CPU of the limit. They share the memory limit equally.
              command: [sh, -c]
              args:
                - >-
                  exec dask worker --nworkers="$CPUS" --nthreads=1 --memory-limit=$((MEMORY / CPUS))
                  --host="$POD_IP" --no-dashboard --dashboard-address=127.0.0.1:0
              env:
                - { name: FHCR_STORAGE, value: "s3://BUCKET/PREFIX" }
                - *pod-ip
                - name: CPUS
                  valueFrom:
                    resourceFieldRef: { resource: limits.cpu }
                - name: MEMORY
                  valueFrom:
                    resourceFieldRef: { resource: limits.memory }
                - { name: OMP_NUM_THREADS, value: "1" }
                - { name: OPENBLAS_NUM_THREADS, value: "1" }
                - { name: NUMBA_NUM_THREADS, value: "1" }
                # As on a local cluster: see fhcr_dask/runner/cluster.py.
                - { name: MALLOC_TRIM_THRESHOLD_, value: "134217728" }
                - { name: MALLOC_MMAP_THRESHOLD_, value: "33554432" }
                - { name: DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED, value: "False" }
                - { name: DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED, value: "False" }
                - { name: DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE, value: "False" }
              envFrom: *credentials
              resources:
                requests: { cpu: "1", memory: 3Gi }
                limits: { cpu: "1", memory: 3Gi }
              securityContext: *container-security
