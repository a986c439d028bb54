# Finer rules of placement: queued Pods, topologies without hosts, and nodes that ail. The scenarios create the Pods.
config:
  integrations: {frameworks: [batch/job, pod, deployment, statefulset]}

anchors:
- &by-host {kind: Topology, metadata: {name: "${id}"}, spec: {levels: [{nodeLabel: example.org/rack}, {nodeLabel: kubernetes.io/hostname}]}}
- &queues
  create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: ResourceFlavor, metadata: {name: "${id}"}, spec: {nodeLabels: &pool {pool: "${id}"}, topologyName: "${id}"}}
  - kind: ClusterQueue
    metadata: {name: "${id}"}
    spec: {namespaceSelector: {}, resourceGroups: [{coveredResources: [cpu], flavors: [{name: "${id}", resources: [{name: cpu, nominalQuota: 9}]}]}]}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${id}"}}
- &ready {expect: {kind: LocalQueue, name: main}, match: {status: {conditions: [{type: Active, status: "True"}]}}, stays: 0.5}
- &node {kind: Node, status: {allocatable: {cpu: 1, pods: 9}, conditions: [{type: Ready, status: "True"}]}}
- &a1 {<<: *node, metadata: {name: "${id}-a1", labels: {<<: *pool, example.org/rack: a, kubernetes.io/hostname: "${id}-a1"}}}
- &a2 {<<: *node, metadata: {name: "${id}-a2", labels: {<<: *pool, example.org/rack: a, kubernetes.io/hostname: "${id}-a2"}}}
- &b1 {<<: *node, metadata: {name: "${id}-b1", labels: {<<: *pool, example.org/rack: b, kubernetes.io/hostname: "${id}-b1"}}}
- &on-a1 {spec: {schedulingGates: null, nodeSelector: {<<: *pool, kubernetes.io/hostname: "${id}-a1"}}}
- &on-a2 {spec: {schedulingGates: null, nodeSelector: {<<: *pool, kubernetes.io/hostname: "${id}-a2"}}}
- &queue {kueue.x-k8s.io/queue-name: main}
- &one-rack {kueue.x-k8s.io/podset-required-topology: example.org/rack}
- &spec {restartPolicy: Never, containers: &containers [{name: c, image: app, resources: {requests: {cpu: 1}}}]}
- &job {kind: Job, metadata: {name: j, labels: *queue}, spec: {template: {metadata: {annotations: *one-rack}, spec: *spec}}}
- &of-j {apiVersion: kueue.x-k8s.io/v1beta1, kind: Workload, owner: j}
- &placed-on-a1 {status: {admission: {podSetAssignments: [{topologyAssignment: {domains: [{values: ["${id}-a1"], count: 1}]}}]}}}
- &placed-on-a2 {status: {unhealthyNodes: null, admission: {podSetAssignments: [{topologyAssignment: {domains: [{values: ["${id}-a2"], count: 1}]}}]}}}
- &admitted {expect: *of-j, match: {status: {conditions: [{type: Admitted, status: "True"}]}}, save: {workload: metadata/name}}
- &member {labels: {kueue.x-k8s.io/podset: main}, annotations: {<<: *one-rack, kueue.x-k8s.io/workload: "${workload}"}}
- &gated {<<: *spec, nodeSelector: *pool, schedulingGates: [{name: kueue.x-k8s.io/topology}]}
- &p {kind: Pod, name: p}

scenarios:
- name: placement-pod-group
  about: The Pods of a group lose both gates and go by their indexes, and a replacement takes the place that is left.
  steps:
  - create: [*by-host, *a1, *a2, *b1]
  - *queues
  - *ready
  - create:
    - kind: Pod
      metadata: &second
        name: p
        labels: {<<: *queue, kueue.x-k8s.io/pod-group-name: g, kueue.x-k8s.io/pod-group-pod-index: "1"}
        annotations: &pair {<<: *one-rack, kueue.x-k8s.io/pod-group-total-count: "2"}
      spec: *spec
    - kind: Pod
      metadata: {name: q, labels: {<<: *queue, kueue.x-k8s.io/pod-group-name: g, kueue.x-k8s.io/pod-group-pod-index: "0"}, annotations: *pair}
      spec: *spec
  - {expect: *p, match: *on-a2}
  - {expect: {kind: Pod, name: q}, match: *on-a1}
  - {patch: *p, status: {status: {phase: Failed}}}
  - create: [{kind: Pod, metadata: {<<: *second, name: r}, spec: *spec}]
  - {expect: {kind: Pod, name: r}, match: *on-a2}

- name: placement-single-pod
  about: A Pod that asks for no topology is placed as unconstrained, and is not counted twice once it is on its node.
  steps:
  - create: [*by-host, {<<: *a1, status: {allocatable: {cpu: 2, pods: 9}, conditions: [{type: Ready, status: "True"}]}}]
  - *queues
  - *ready
  - create: [{kind: Pod, metadata: {name: p, labels: *queue}, spec: *spec}]
  - {expect: *p, match: {<<: *on-a1, metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: "true"}}}}
  - create: [{kind: Binding, apiVersion: v1, metadata: {name: p}, target: {kind: Node, name: "${id}-a1"}}]
  - {expect: *p, match: {spec: {nodeName: "${id}-a1"}}, stays: 0.5}
  - create: [{kind: Pod, metadata: {name: q, labels: *queue}, spec: *spec}]
  - {expect: {kind: Pod, name: q}, match: *on-a1}

- name: placement-stateful-set
  about: The Pods of a StatefulSet go by their ordinals.
  steps:
  - create: [*by-host, *a1, *a2]
  - *queues
  - *ready
  - create:
    - kind: StatefulSet
      metadata: {name: s, labels: *queue}
      spec:
        replicas: 2
        selector: {matchLabels: {app: s}}
        template: {metadata: {labels: {app: s}, annotations: *one-rack}, spec: {containers: *containers}}
  - {expect: {kind: StatefulSet}, save: {uid: metadata/uid}}
  - {expect: {kind: Workload}, match: {status: {conditions: [{type: Admitted, status: "True"}]}}}
  - create:
    - kind: Pod
      metadata:
        name: s-1
        labels: {app: s, apps.kubernetes.io/pod-index: "1"}
        annotations: {<<: *one-rack, kueue.x-k8s.io/pod-suspending-parent: statefulset}
        ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: s, uid: "${uid}", controller: true}]
      spec: {containers: *containers}
  - {expect: {kind: Pod}, match: *on-a2}

- name: placement-without-hosts
  about: In a topology that ends above the hostname, a Pod is given every level and the kube-scheduler picks its node.
  steps:
  - create: [{<<: *by-host, spec: {levels: [{nodeLabel: pool}, {nodeLabel: example.org/rack}]}}, *a1, *a2, *b1]
  - *queues
  - *ready
  - create: [*job]
  - *admitted
  - {expect: *of-j, match: {status: {admission: {podSetAssignments: [{topologyAssignment: {domains: [{values: {$exactly: ["${id}", b]}}]}}]}}}}
  - create: [{kind: Pod, metadata: {<<: *member, name: p}, spec: *gated}]
  - {expect: *p, match: {spec: {schedulingGates: null, nodeSelector: {$exactly: {<<: *pool, example.org/rack: b}}}}}

- name: placement-not-ready-node
  about: A Pod that waits for a node that is no longer Ready is failed, and the node is replaced.
  steps:
  - create: [*by-host, *a1]
  - *queues
  - *ready
  - create: [*job]
  - *admitted
  - create: [*a2, {kind: Pod, metadata: {<<: *member, name: p}, spec: *gated}]
  - {expect: *p, match: *on-a1}
  - {patch: {kind: Node, name: "${id}-a1"}, status: {status: {conditions: [{type: Ready, status: Unknown}]}}}
  - {expect: *p, match: {status: {phase: Failed, conditions: [{type: TerminatedByKueue, status: "True", reason: UnschedulableOnAssignedNode}]}}}
  - {expect: {kind: Event, where: {reason: PodTerminatedByKueue}}}
  - {expect: *of-j, match: *placed-on-a2}

- name: placement-tainted-node
  about: A tainted node keeps its place while a Pod runs on it, and is replaced once that Pod has ended.
  steps:
  - create: [*by-host, *a1]
  - *queues
  - *ready
  - create: [*job]
  - *admitted
  - create: [*a2, {kind: Pod, metadata: {<<: *member, name: p}, spec: {<<: *spec, nodeName: "${id}-a1", nodeSelector: {kubernetes.io/hostname: "${id}-a1"}}}]
  - {patch: *p, status: {status: {phase: Running}}}
  - sleep: 0.5
  - {patch: {kind: Node, name: "${id}-a1"}, with: {spec: {taints: [{key: repair, effect: NoSchedule}]}}}
  - {expect: *of-j, match: *placed-on-a1, stays: 2}
  - {patch: *p, status: {status: {phase: Failed}}}
  - {expect: *of-j, match: *placed-on-a2}

- name: placement-stopped-job
  about: A Job that is stopped loses the gate and the implied annotation, and its Topology stays while a flavor names it.
  steps:
  - create: [*by-host, *a1]
  - *queues
  - *ready
  - create: [{<<: *job, spec: {template: {spec: *spec}}}]
  - {expect: {kind: Job}, match: {spec: {template: {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: "true"}}}}}}
  - {patch: {kind: Workload, owner: j}, with: {spec: {active: false}}}
  - {expect: {kind: Job}, match: {spec: {suspend: true, template: {metadata: {annotations: null}, spec: {schedulingGates: null}}}}}
  - delete: &topology {kind: Topology, name: "${id}"}
  - {expect: *topology, match: {metadata: {finalizers: [kueue.x-k8s.io/resource-in-use]}}, stays: 1}
  - delete: {kind: Job}
  - delete: {kind: ClusterQueue, name: "${id}"}
  - delete: {kind: ResourceFlavor, name: "${id}"}
  - {expect: *topology, count: 0}
