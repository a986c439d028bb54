# On a real cluster the driver brings these.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.example.com
spec:
  selectors:
  - cel: {expression: device.driver == "gpu.example.com"}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: gpus
spec:
  driver: gpu.example.com
  allNodes: true
  pool: {name: gpus, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, capacity: {memory: {value: 80Gi}}}
  - {name: gpu-1, capacity: {memory: {value: 80Gi}}}
  - {name: gpu-2, capacity: {memory: {value: 16Gi}}}
  - {name: gpu-3, capacity: {memory: {value: 16Gi}}}
