# Elastic jobs of each kind. No operator runs: the scenarios write its children, pods and status.
config:
  integrations: {frameworks: [batch/job, jobset.x-k8s.io/jobset, ray.io/rayjob, ray.io/raycluster, ray.io/rayservice]}

crds:
- {group: jobset.x-k8s.io, version: v1alpha2, kind: JobSet, plural: jobsets}
- {group: autoscaling.x-k8s.io, version: v1, kind: ProvisioningRequest, plural: provisioningrequests}
- {group: ray.io, version: v1, kind: RayJob, plural: rayjobs}
- {group: ray.io, version: v1, kind: RayCluster, plural: rayclusters}
- {group: ray.io, version: v1, kind: RayService, plural: rayservices}

anchors:
- &setup  # LocalQueue "main" with 6 CPUs of one flavor, and 3 of another.
  create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: ResourceFlavor, metadata: {name: "${id}"}, spec: {nodeLabels: {pool: amber}}}
  - {kind: ResourceFlavor, metadata: {name: "${id}-spare"}}
  - {kind: WorkloadPriorityClass, metadata: {name: "${id}"}, value: 10}
  - kind: ClusterQueue
    metadata: {name: "${id}"}
    spec:
      namespaceSelector: {}
      preemption: {withinClusterQueue: LowerPriority}
      resourceGroups:
      - coveredResources: [cpu]
        flavors:
        - {name: "${id}", resources: [{name: cpu, nominalQuota: 6}]}
        - {name: "${id}-spare", resources: [{name: cpu, nominalQuota: 3}]}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${id}"}}
- &main {kind: LocalQueue, name: main}
- &ready {expect: *main, match: {status: {conditions: [{type: Active, status: "True"}]}}}
- &queue {kueue.x-k8s.io/queue-name: main}
- &elastic {kueue.x-k8s.io/elastic-job: "true"}
- &x {name: x, labels: *queue, annotations: *elastic}
- &pod {restartPolicy: Never, containers: [{name: c, image: app, resources: {requests: {cpu: "1"}}}]}
- &cpu1 {spec: *pod}
- &gate {name: kueue.x-k8s.io/elastic-job}
- &gated {spec: {schedulingGates: [*gate]}}
- &gated-pod {<<: *pod, schedulingGates: [*gate]}
- &waiting {status: {admission: null, conditions: [{type: QuotaReserved, status: "False", reason: Pending}]}}
- &admitted {status: {conditions: [{type: Admitted, status: "True"}]}}
- &open {status: {conditions: {$none: {type: Finished}}}}
- &replaced {status: {conditions: [{type: Finished, status: "True", reason: WorkloadSliceReplaced}]}}
- &first
  expect: {kind: Workload, owner: x}
  count: 1
  match: {<<: *admitted, metadata: {annotations: *elastic}}
  save: {first: metadata/name}
- &old {kind: Workload, name: "${first}"}
- &next {kind: Workload, where: {metadata: {annotations: {kueue.x-k8s.io/workload-slice-replacement-for: "${id}/${first}"}}}}
- &job {kind: Job, name: x}
- &submit {create: [{kind: Job, metadata: *x, spec: {parallelism: 2, completions: 40, template: *cpu1}}]}
- &started {expect: *job, match: {spec: {suspend: false}}}
- &rayjob {apiVersion: ray.io/v1, kind: RayJob}
- &raycluster {apiVersion: ray.io/v1, kind: RayCluster}
- &rayservice {apiVersion: ray.io/v1, kind: RayService}
- &ray-spec
  headGroupSpec: {template: *cpu1}
  workerGroupSpecs: [{groupName: a, replicas: 2, template: *cpu1}, {groupName: b, replicas: 1, template: *cpu1}]
- &autoscaled {<<: *ray-spec, enableInTreeAutoscaling: true, autoscalerOptions: {resources: {}}}
- &ray-gated {headGroupSpec: {template: *gated}, workerGroupSpecs: [{groupName: a, template: *gated}, {groupName: b, template: *gated}]}
- &worker {labels: {kueue.x-k8s.io/podset: a}, annotations: {kueue.x-k8s.io/workload-slice-name: "${first}"}}

scenarios:
- name: slices-pending-follows-the-job
  about: A waiting slice keeps to the job's flavor, and is updated in place by further resizes, even back to a smaller size.
  steps:
  - *setup
  - *ready
  - *submit
  - *first
  - *started
  - create: [{kind: Job, metadata: {name: other, labels: *queue}, spec: {parallelism: 4, template: *cpu1}}]
  - {expect: {kind: Workload, owner: other}, match: *admitted}
  - {patch: *job, with: {spec: {parallelism: 3}}}
  - {expect: *next, match: *waiting, save: {next: metadata/uid}, stays: 1}
  - {patch: *job, with: {spec: {parallelism: 9}}}
  - {expect: *next, count: 1, match: {<<: *waiting, metadata: {uid: "${next}"}, spec: {podSets: [{count: 9}]}}}
  - {expect: *old, match: {<<: *open, spec: {podSets: [{count: 2}]}}}
  - {patch: *job, with: {spec: {parallelism: 1}}}
  - {expect: *next, count: 1, match: {<<: *admitted, metadata: {uid: "${next}"}, spec: {podSets: [{count: 1}]}}}
  - {expect: *old, match: *replaced}
  - {expect: {kind: Event, where: {reason: WorkloadSliceReplaced}}}
  - {expect: *main, match: {status: {flavorsUsage: [{name: "${id}", resources: [{name: cpu, total: "5"}]}]}}}

- name: slices-chain
  about: Every slice names the first, and the one before it; the last finishes with the job.
  steps:
  - *setup
  - *ready
  - *submit
  - *first
  - *started
  - {patch: *job, with: {spec: {parallelism: 3}}}
  - {expect: *next, match: *admitted, save: {second: metadata/name}}
  - {expect: *old, match: *replaced}
  - {patch: *job, with: {spec: {parallelism: 4}}}
  - expect: &third {kind: Workload, where: {spec: {podSets: [{count: 4}]}}}
    match:
      <<: *admitted
      metadata: {annotations: {kueue.x-k8s.io/workload-slice-replacement-for: "${id}/${second}", kueue.x-k8s.io/workload-slice-name: "${first}"}}
  - {expect: {kind: Workload, name: "${second}"}, match: *replaced}
  - {patch: {kind: ClusterQueue, name: "${id}"}, with: {spec: {stopPolicy: HoldAndDrain}}}
  - {expect: *job, match: {spec: {suspend: true, parallelism: 4, template: *gated}}}
  - {expect: *third, match: {status: {admission: null}}}
  - {patch: {kind: ClusterQueue, name: "${id}"}, with: {spec: {stopPolicy: None}}}
  - {expect: *job, match: {spec: {suspend: false, template: {<<: *gated, metadata: {annotations: {kueue.x-k8s.io/workload-slice-name: "${first}"}}}}}}
  - {delete: *job}
  - {expect: {kind: Workload}, count: 0}

- name: slices-preempt-for-the-difference
  about: A slice preempts only as much as it adds.
  steps:
  - *setup
  - *ready
  - create: [{kind: Job, metadata: {<<: *x, labels: {<<: *queue, kueue.x-k8s.io/priority-class: "${id}"}}, spec: {parallelism: 2, template: *cpu1}}]
  - *first
  - *started
  - create: [{kind: Job, metadata: {name: p, labels: *queue}, spec: &two {parallelism: 2, template: {spec: {<<: *pod, nodeSelector: {pool: amber}}}}}]
  - create: [{kind: Job, metadata: {name: q, labels: *queue}, spec: *two}]
  - {expect: {kind: Workload, where: *admitted}, count: 3}
  - {patch: *job, with: {spec: {parallelism: 4}}}
  - {expect: *next, match: *admitted}
  - {expect: {kind: Workload, where: {status: {schedulingStats: {evictions: [{reason: Preempted}]}}}}, count: 1, stays: 1}

- name: slices-preempted-while-growing
  about: When the running slice is preempted, the waiting one takes its place, and needs quota for the whole job.
  steps:
  - *setup
  - *ready
  - *submit
  - *first
  - *started
  - {patch: *job, with: {spec: {parallelism: 7}}}
  - {expect: *next, match: *waiting}
  - create: [{kind: Job, metadata: {name: urgent, labels: {<<: *queue, kueue.x-k8s.io/priority-class: "${id}"}}, spec: {parallelism: 6, template: *cpu1}}]
  - {expect: *old, match: *replaced}
  - {expect: {kind: Workload, owner: urgent}, match: *admitted}
  - {expect: *next, match: *waiting}
  - {patch: *job, with: {spec: {parallelism: 6}}}
  - {delete: {kind: Job, name: urgent}}
  - {expect: *next, match: {<<: *admitted, spec: {podSets: [{count: 6}]}}}
  - *started

- name: slices-deactivated-while-waiting
  about: A waiting slice that is deactivated is finished as out of sync; the job runs on, and its next resize makes another.
  steps:
  - *setup
  - *ready
  - *submit
  - *first
  - *started
  - {patch: *job, with: {spec: {parallelism: 7}}}
  - {expect: *next, match: *waiting}
  - {patch: *next, with: {spec: {active: false}}}
  - {expect: *next, count: 1, match: {status: {conditions: [{type: Finished, status: "True", reason: OutOfSync}]}}}
  - {<<: *started, stays: 1}
  - {expect: *old, match: *open}
  - {patch: *job, with: {spec: {parallelism: 3}}}
  - {expect: *old, match: *replaced}

- name: slices-reclaimable
  about: Pods that are done stay given back through a scale-down and a scale-up.
  steps:
  - *setup
  - *ready
  - create: [{kind: Job, metadata: *x, spec: {parallelism: 4, completions: 5, template: *cpu1}}]
  - *first
  - *started
  - {patch: *job, status: {status: {succeeded: 3, active: 2, startTime: "${now}"}}}
  - {expect: *old, match: {status: {reclaimablePods: [{count: 2}]}}}
  - {patch: *job, with: {spec: {parallelism: 3}}}
  - {expect: *old, match: {spec: {podSets: [{count: 3}]}, status: {reclaimablePods: [{count: 1}]}}}
  - {patch: *job, with: {spec: {parallelism: 5}}}
  - {expect: *next, match: {status: {reclaimablePods: [{count: 3}], conditions: [{type: Admitted, status: "True"}]}}}
  - {expect: *main, match: {status: {admittedWorkloads: 1, flavorsUsage: [{name: "${id}", resources: [{name: cpu, total: "2"}]}]}}}

- name: slices-raycluster
  about: A RayCluster's groups shrink in place, trade pods through a new slice, and are let through group by group.
  steps:
  - *setup
  - *ready
  - create: [{<<: *raycluster, metadata: *x, spec: *ray-spec}]
  - *first
  - {expect: *raycluster, match: {spec: {<<: *ray-gated, suspend: false}}, save: {uid: metadata/uid}}
  - create:
    - {kind: Pod, metadata: {<<: *worker, name: p}, spec: *gated-pod}
    - {kind: Pod, metadata: {<<: *worker, name: q}, spec: *gated-pod}
  - {expect: {kind: Pod}, count: 2, match: {spec: {schedulingGates: null}}}
  - create: [{kind: Pod, metadata: {<<: *worker, name: r}, spec: *gated-pod}]
  - {expect: {kind: Pod, name: r}, match: *gated, stays: 2}
  - {patch: *raycluster, with: [{op: replace, path: /spec/workerGroupSpecs/1/replicas, value: 0}, {op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 4}]}
  - {expect: *next, match: {<<: *admitted, spec: {podSets: [{name: head, count: 1}, {name: a, count: 4}, {name: b, count: 0}]}}, save: {second: metadata/name}}
  - {expect: *old, match: *replaced}
  - {expect: {kind: Pod}, count: 3, match: {spec: {schedulingGates: null}}}
  - {patch: *raycluster, with: [{op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 3}]}
  - {expect: {kind: Workload, name: "${second}"}, match: {<<: *admitted, spec: {podSets: [{name: a, count: 3}]}}}
  - {expect: *main, match: {status: {admittedWorkloads: 1, flavorsUsage: [{name: "${id}", resources: [{name: cpu, total: "4"}]}]}}}
  - {patch: *raycluster, with: [{op: replace, path: /spec/workerGroupSpecs/1/replicas, value: 2}]}
  - {expect: {kind: Workload, name: "${second}"}, match: *replaced}
  - {expect: *raycluster, match: {spec: {suspend: false}}}

- name: slices-rayjob
  about: A RayJob follows the autoscaler's edits of its cluster, which is gated and keeps running.
  steps:
  - *setup
  - *ready
  - create: [{<<: *rayjob, metadata: *x, spec: {shutdownAfterJobFinishes: true, submissionMode: HTTPMode, rayClusterSpec: *autoscaled}}]
  - *first
  - {expect: {<<: *rayjob, where: {spec: {suspend: true}}}, count: 0}
  - {expect: *rayjob, save: {uid: metadata/uid}}
  - create:
    - <<: *raycluster
      metadata: {<<: *x, name: child, ownerReferences: [{<<: *rayjob, name: x, uid: "${uid}", controller: true}]}
      spec: {<<: *autoscaled, suspend: false}
  - {patch: *rayjob, status: {status: {rayClusterName: child, jobDeploymentStatus: Running}}}
  - {expect: *raycluster, match: {spec: *ray-gated}}
  - {expect: *rayjob, match: {metadata: {annotations: {kueue.x-k8s.io/raycluster-generation: "1"}}}}
  - &autoscale {patch: *raycluster, with: [{op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 4}]}
  - &grown {expect: *next, match: {<<: *admitted, spec: {podSets: [{name: a, count: 4}]}}}
  - {expect: *old, match: *replaced}
  - expect: *rayjob
    match: &noted
      metadata:
        annotations:
          kueue.x-k8s.io/raycluster-generation: "2"
          kueue.x-k8s.io/raycluster-podset-replica-sizes: '[{"name":"head","count":1},{"name":"a","count":4},{"name":"b","count":1}]'
  - {patch: *raycluster, with: [{op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 9}]}
  - {expect: {kind: Workload, where: {spec: {podSets: [{name: a, count: 9}]}}}, match: *waiting}
  - {expect: *raycluster, match: {spec: {suspend: false}}, stays: 1}
  - {patch: *rayjob, status: {status: {jobStatus: SUCCEEDED, jobDeploymentStatus: Complete}}}
  - {expect: {kind: Workload, where: {spec: {podSets: [{name: a, count: 9}]}}}, match: {status: {conditions: [{type: Finished, reason: Succeeded}]}}}

- name: slices-rayservice
  about: A RayService is gated, and follows its active cluster up and down.
  steps:
  - *setup
  - *ready
  - create: [{<<: *rayservice, metadata: *x, spec: {rayClusterConfig: *autoscaled}}]
  - *first
  - {expect: *rayservice, match: {spec: {rayClusterConfig: {<<: *ray-gated, suspend: false}}}, save: {uid: metadata/uid}}
  - create:
    - <<: *raycluster
      metadata: {name: child, annotations: *elastic, ownerReferences: [{<<: *rayservice, name: x, uid: "${uid}", controller: true}]}
      spec: {<<: *autoscaled, suspend: false}
  - {patch: *rayservice, status: {status: {activeServiceStatus: {rayClusterName: child}}}}
  - {expect: *raycluster, match: {spec: *ray-gated}}
  - *autoscale
  - *grown
  - {expect: *rayservice, match: *noted}
  - {patch: *raycluster, with: [{op: replace, path: /spec/workerGroupSpecs/0/replicas, value: 1}]}
  - {expect: *next, count: 1, match: {<<: *admitted, spec: {podSets: [{name: a, count: 1}]}}}
  - {expect: *main, match: {status: {admittedWorkloads: 1, flavorsUsage: [{name: "${id}", resources: [{name: cpu, total: "3"}]}]}}}

- name: slices-denials
  about: Only four kinds may be elastic, that cannot be changed, and a RayCluster must keep its gates.
  steps:
  - *setup
  - *ready
  - create: [{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: *x, spec: {replicatedJobs: [{name: a, replicas: 1, template: {spec: {template: *cpu1}}}]}}]
    denied: 'elastic-job'
  - create: [{<<: *raycluster, metadata: *x, spec: *ray-spec}]
  - {patch: *raycluster, with: {metadata: {annotations: {kueue.x-k8s.io/elastic-job: null}}}, denied: 'elastic-job'}
  - patch: *raycluster
    with: [{op: remove, path: /spec/workerGroupSpecs/1/template/spec/schedulingGates}]
    denied: 'spec\.workerGroupSpecs\[1\]\.template\.spec\.schedulingGates'

- name: slices-provisioned-on-a-topology
  about: A slice keeps the places of the pods that run, and the new ones get their request and their node in a second pass.
  steps:
  - create:
    - {kind: Namespace, metadata: {name: "${id}"}}
    - {kind: Topology, metadata: {name: "${id}"}, spec: {levels: [{nodeLabel: kubernetes.io/hostname}]}}
    - {kind: ResourceFlavor, metadata: {name: "${id}"}, spec: {nodeLabels: {pool: "${id}"}, topologyName: "${id}"}}
    - {kind: ProvisioningRequestConfig, metadata: {name: "${id}"}, spec: {provisioningClassName: bulk}}
    - kind: AdmissionCheck
      metadata: {name: nodes}
      spec:
        controllerName: kueue.x-k8s.io/provisioning-request
        parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: "${id}"}
    - kind: ClusterQueue
      metadata: {name: "${id}"}
      spec:
        namespaceSelector: {}
        admissionChecksStrategy: {admissionChecks: [{name: nodes}]}
        resourceGroups: [{coveredResources: [cpu], flavors: [{name: "${id}", resources: [{name: cpu, nominalQuota: 6}]}]}]
    - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${id}"}}
    - &node
      kind: Node
      metadata: {name: old, labels: {pool: "${id}", kubernetes.io/hostname: old}}
      status: {allocatable: {cpu: 2, pods: 9}, conditions: [{type: Ready, status: "True"}]}
  - *ready
  - *submit
  - &unanswered {expect: {apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest, where: {status: null}}, count: 1, save: {request: metadata/name}}
  - &provision
    patch: {apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest, name: "${request}"}
    status: {status: {conditions: [{type: Provisioned, status: "True"}]}}
  - *first
  - *started
  - create:
    - &placed-pod
      kind: Pod
      metadata:
        name: a
        labels: &in-main {kueue.x-k8s.io/podset: main}
        annotations: &of-first {kueue.x-k8s.io/workload-slice-name: "${first}", kueue.x-k8s.io/podset-unconstrained-topology: "true"}
      spec: {<<: *pod, schedulingGates: [*gate, {name: kueue.x-k8s.io/topology}]}
    - {<<: *placed-pod, metadata: {name: b, labels: *in-main, annotations: *of-first}}
  - {expect: {kind: Pod}, count: 2, match: {spec: {schedulingGates: null, nodeSelector: {kubernetes.io/hostname: old}}}}
  - {patch: *job, with: {spec: {parallelism: 3}}}
  - create: [{<<: *placed-pod, metadata: {name: c, labels: *in-main, annotations: *of-first}}]
  - expect: *next
    match: {status: {admission: {podSetAssignments: [{delayedTopologyRequest: Pending, topologyAssignment: {slices: [{podCounts: {universal: 2}}]}}]}}}
  - *unanswered
  - create: [{<<: *node, metadata: {name: new, labels: {pool: "${id}", kubernetes.io/hostname: new}}}]
  - *provision
  - expect: {kind: Pod, name: c}
    match:
      metadata: {annotations: {autoscaling.x-k8s.io/consume-provisioning-request: "${request}"}}
      spec: {schedulingGates: null, nodeSelector: {kubernetes.io/hostname: new}}
  - {expect: {kind: Event, where: {reason: Stopped}}, count: 0}
