# Jobs resized through workload slices.
anchors:
- &setup  # LocalQueue "main" with 5 CPUs and 7 cards.
  create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: ResourceFlavor, metadata: {name: "${id}"}}
  - kind: ClusterQueue
    metadata: {name: "${id}"}
    spec:
      namespaceSelector: {}
      resourceGroups:
      - coveredResources: [cpu, example.com/card]
        flavors: [{name: "${id}", resources: [{name: cpu, nominalQuota: 5}, {name: example.com/card, nominalQuota: 7}]}]
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${id}"}}
- &main {kind: LocalQueue, name: main}
- &ready {expect: *main, match: {status: {conditions: [{type: Active, status: "True"}]}}}
- &queue {kueue.x-k8s.io/queue-name: main}
- &cpu1 {restartPolicy: Never, containers: [{name: c, image: app, resources: {requests: {cpu: 1}}}]}
- &job {kind: Job, name: j}
- &submit
  create:
  - kind: Job
    metadata: {name: j, labels: *queue, annotations: {kueue.x-k8s.io/elastic-job: "true"}}
    spec: {parallelism: 2, completions: 40, template: {spec: *cpu1}}
- &waiting {status: {admission: null, conditions: [{type: QuotaReserved, status: "False", reason: Pending}]}}
- &admitted {status: {conditions: [{type: Admitted, status: "True"}]}}
- &first {expect: {kind: Workload, owner: j}, count: 1, match: *admitted, save: {first: metadata/name, slice: metadata/uid}}
- &started {expect: *job, match: {spec: {suspend: false}}, save: {uid: metadata/uid}}
- &gate {name: kueue.x-k8s.io/elastic-job}
- &template {labels: {kueue.x-k8s.io/podset: main}, annotations: {kueue.x-k8s.io/workload: "${first}", kueue.x-k8s.io/workload-slice-name: "${first}"}}
- &member {<<: *template, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: "${uid}", controller: true}]}
- &gated {<<: *cpu1, schedulingGates: [*gate]}

scenarios:
- name: elastic-scale-up
  about: Scaling up admits a new slice in place of the old, needing quota only for the difference; the Job keeps running.
  steps:
  - *setup
  - *ready
  - *submit
  - *first
  - *started
  - {patch: *job, with: {spec: {parallelism: 5}}}
  - expect: {kind: Workload, owner: j, where: {spec: {podSets: [{count: 5}]}}}
    count: 1
    match:
      <<: *admitted
      metadata: {annotations: {kueue.x-k8s.io/workload-slice-replacement-for: "${id}/${first}", kueue.x-k8s.io/workload-slice-name: "${first}"}}
  - expect: {kind: Workload, name: "${first}"}
    match: {status: {conditions: [{type: Finished, status: "True", reason: WorkloadSliceReplaced}]}}
  - {expect: *main, match: {status: {admittedWorkloads: 1, flavorsUsage: [{resources: [{name: cpu, total: "5"}]}]}}}
  - {<<: *started, stays: 1}
  - {expect: {kind: Event, where: {reason: Stopped}}, count: 0}

- name: elastic-scale-down
  about: Scaling down shrinks the same Workload and frees quota for a waiting Job.
  steps:
  - *setup
  - *ready
  - *submit
  - *first
  - *started
  - create: [{kind: Job, metadata: {name: next, labels: *queue}, spec: {parallelism: 4, template: {spec: *cpu1}}}]
  - {expect: {kind: Workload, owner: next}, match: *waiting}
  - {patch: *job, with: {spec: {parallelism: 1}}}
  - {expect: {kind: Workload, owner: j}, count: 1, match: {<<: *admitted, metadata: {uid: "${slice}"}, spec: {podSets: [{count: 1}]}}}
  - {expect: {kind: Job, name: next}, match: {spec: {suspend: false}}}
  - {<<: *started, stays: 1}
  - {expect: {kind: Event, where: {reason: Stopped}}, count: 0}

- name: elastic-gating
  about: Pods are released up to the admitted count; those of a scale-up stay gated until its slice gets quota.
  steps:
  - *setup
  - *ready
  - create: [{kind: Job, metadata: {name: other, labels: *queue}, spec: {parallelism: 3, template: {spec: *cpu1}}}]
  - {expect: {kind: Workload, owner: other}, match: *admitted}
  - *submit
  - *first
  - {<<: *started, match: {spec: {suspend: false, template: {metadata: *template, spec: {schedulingGates: [*gate]}}}}}
  - create:
    - {kind: Pod, metadata: {<<: *member, name: p}, spec: *gated}
    - {kind: Pod, metadata: {<<: *member, name: q}, spec: *gated}
  - {expect: {kind: Pod}, count: 2, match: {spec: {schedulingGates: null}}}
  - {patch: *job, with: {spec: {parallelism: 3}}}
  - create: [{kind: Pod, metadata: {<<: *member, name: r}, spec: *gated}]
  - {expect: {kind: Workload, owner: j, where: {spec: {podSets: [{count: 3}]}}}, match: *waiting}
  - {expect: {kind: Pod, name: r}, match: {spec: {schedulingGates: [*gate]}}, stays: 3}
  - {expect: {kind: Workload, name: "${first}"}, match: {status: {conditions: {$none: {type: "~Finished|Evicted"}}}}}
  - *started
  - delete: {kind: Job, name: other}
  - {expect: {kind: Pod, name: r}, match: {spec: {schedulingGates: null}}}
