apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: large-gpu
  namespace: research
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.example.com
          selectors:
          - cel:
              expression: device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("40Gi"))
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: three-gpus
  namespace: research
spec:
  spec:
    devices:
      requests:
      - name: gpus
        exactly: {deviceClassName: gpu.example.com, count: 3}
---
# Two pods with a GPU each.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpu, resourceClaimTemplateName: large-gpu}
      containers:
      - name: work
        image: busybox
        command: [sleep, "6"]
        resources:
          claims: [{name: gpu}]
---
# It needs three, so it waits for train.
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
  annotations:
    sandbox.kuota.dev/submit-after: 2s
spec:
  template:
    spec:
      restartPolicy: Never
      resourceClaims:
      - {name: gpus, resourceClaimTemplateName: three-gpus}
      containers:
      - name: work
        image: busybox
        command: [sleep, "2"]
        resources:
          claims: [{name: gpus}]
