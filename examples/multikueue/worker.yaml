# For each worker cluster: the account with which the manager sends jobs there. Leave out the kinds that you do not send.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: multikueue
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: multikueue
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: &sending [create, delete, get, list, patch, watch]
- {apiGroups: [""], resources: [pods], verbs: *sending}
- {apiGroups: [apps], resources: [statefulsets], verbs: *sending}
- {apiGroups: [batch], resources: [jobs], verbs: *sending}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: *sending}
- {apiGroups: [kubeflow.org], resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs], verbs: *sending}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: *sending}
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: *sending}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: *sending}
- {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: *sending}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: multikueue
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: multikueue}
subjects:
- {kind: ServiceAccount, name: multikueue, namespace: kueue-system}
