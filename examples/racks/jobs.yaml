# Four pods that must share a rack. They fill two of its three nodes, which leaves a spare.
apiVersion: batch/v1
kind: Job
metadata:
  name: gang
  namespace: training
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 4
  completions: 4
  completionMode: Indexed
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.org/rack
    spec:
      restartPolicy: Never
      containers:
      - name: work
        image: busybox
        command: [sleep, "600"]
        resources:
          limits: {nvidia.com/gpu: 4}
