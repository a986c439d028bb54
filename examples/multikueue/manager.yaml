# For the manager: two workers, and the admission check that sends a ClusterQueue's jobs to them.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: east
spec:
  clusterSource:
    # The key `kubeconfig` of this Secret, in Kuota's namespace.
    kubeConfig: {locationType: Secret, location: east}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: west
spec:
  clusterSource:
    # A file that is mounted into Kuota's pods.
    kubeConfig: {locationType: Path, location: /workers/west}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata:
  name: workers
spec:
  clusters: [east, west]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: workers
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}
