# 6 CPUs: team-a's own 4, and 2 borrowed from team-b.
apiVersion: batch/v1
kind: Job
metadata:
  name: big
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: work
        image: busybox
        command: [sleep, "30"]
        resources:
          requests: {cpu: 6}
---
# 2 CPUs are still idle, but team-a is at its borrowing limit, so this waits for big.
apiVersion: batch/v1
kind: Job
metadata:
  name: extra
  namespace: team-a
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    sandbox.kuota.dev/submit-after: 8s
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: work
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 1}
---
# team-b owns 4 CPUs, but 2 are lent out and nothing here preempts, so this waits for big too.
apiVersion: batch/v1
kind: Job
metadata:
  name: owner
  namespace: team-b
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    sandbox.kuota.dev/submit-after: 12s
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: work
        image: busybox
        command: [sleep, "3"]
        resources:
          requests: {cpu: 1}
