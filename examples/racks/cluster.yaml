# Two racks of three nodes with 8 GPUs each. The annotations have the sandbox make those nodes.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: datacenter
spec:
  levels:
  - nodeLabel: example.org/rack
  - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: gpu
  annotations:
    sandbox.kuota.dev/layout: 2x3
spec:
  nodeLabels:
    pool: gpu
  topologyName: datacenter
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: training
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: gpu
      resources:
      - name: nvidia.com/gpu
        nominalQuota: 48
---
apiVersion: v1
kind: Namespace
metadata:
  name: training
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: training
spec:
  clusterQueue: training
