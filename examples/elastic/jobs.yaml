# It starts with two pods. Raise its parallelism, and it grows without a restart as far as the quota allows.
apiVersion: batch/v1
kind: Job
metadata:
  name: frames
  namespace: rendering
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    kueue.x-k8s.io/elastic-job: "true"
spec:
  parallelism: 2
  completions: 12
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: render
        image: busybox
        command: [sleep, "600"]
        resources:
          requests: {cpu: 1}
