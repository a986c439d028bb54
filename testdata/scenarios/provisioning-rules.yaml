# More of the provisioning check: what goes into a request, and what happens when things go wrong.
crds:
- {group: autoscaling.x-k8s.io, version: v1, kind: ProvisioningRequest, plural: provisioningrequests}

anchors:
- &config {kind: ProvisioningRequestConfig, metadata: {name: "${id}"}, spec: &class {provisioningClassName: bulk.example.com}}
- &setup  # LocalQueue "main" with 4 CPUs and 4 cards, behind one check.
  create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: ResourceFlavor, metadata: {name: "${id}"}, spec: {nodeLabels: {pool: amber}}}
  - kind: AdmissionCheck
    metadata: {name: "${id}"}
    spec: {controllerName: kueue.x-k8s.io/provisioning-request, parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: "${id}"}}
  - kind: ClusterQueue
    metadata: {name: "${id}"}
    spec:
      namespaceSelector: {}
      admissionChecksStrategy: {admissionChecks: [{name: "${id}"}]}
      resourceGroups:
      - coveredResources: [cpu, example.com/card]
        flavors: [{name: "${id}", resources: [{name: cpu, nominalQuota: 4}, {name: example.com/card, nominalQuota: 4}]}]
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${id}"}}
- &ready {expect: {kind: LocalQueue, name: main}, match: {status: {conditions: [{type: Active, status: "True"}]}}}
- &queue {kueue.x-k8s.io/queue-name: main}
- &three {parallelism: 3, template: {spec: {restartPolicy: Never, containers: [{name: c, image: app, resources: {requests: {cpu: 1}}}]}}}
- &submit {create: [{kind: Job, metadata: {name: j, labels: *queue}, spec: *three}]}
- &job {kind: Job, name: j}
- &workload {kind: Workload, owner: j}
- &reserved
  expect: *workload
  match: {status: {conditions: [{type: QuotaReserved, status: "True"}], admissionChecks: [{name: "${id}", state: Pending}]}}
  save: {workload: metadata/name}
- &started {expect: *job, match: {spec: {suspend: false}}}
- &requests {apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest}
- &first {<<: *requests, name: "${workload}-${id}-1"}
- &second {<<: *requests, name: "${workload}-${id}-2"}
- &true-now {status: "True", reason: Observed, message: observed, lastTransitionTime: "${now}"}
- &provisioned {status: {conditions: [{<<: *true-now, type: Provisioned}]}}
- &half {restartPolicy: Never, containers: [{name: c, image: app, resources: {requests: {cpu: 500m}}}]}
- &three-sets  # The last two differ from the first only in spelling, and in an image.
  create:
  - kind: Workload
    metadata: {name: w}
    spec:
      queueName: main
      podSets:
      - {name: a, count: 1, template: {spec: *half}}
      - {name: b, count: 2, template: {spec: {<<: *half, containers: [{name: c, image: app, resources: {requests: {cpu: "0.5"}}}]}}}
      - {name: c, count: 4, template: {spec: {<<: *half, containers: [{name: c, image: other, resources: {requests: {cpu: 500m}}}]}}}
- &of-w {<<: *requests, name: "w-${id}-1"}

scenarios:
- name: merge-equal-templates
  about: Pod sets with the same template share a PodTemplate, under the first one's name.
  steps:
  - create: [{<<: *config, spec: {<<: *class, podSetMergePolicy: IdenticalPodTemplates}}]
  - *setup
  - *ready
  - *three-sets
  - expect: *of-w
    match: {spec: {podSets: {$exactly: [{count: 3, podTemplateRef: {name: "ppt-w-${id}-1-a"}}, {count: 4, podTemplateRef: {name: "ppt-w-${id}-1-c"}}]}}}
  - {expect: {kind: PodTemplate, owner: "w-${id}-1"}, count: 2}
  - {patch: *of-w, status: *provisioned}
  - {expect: {kind: Workload, name: w}, match: {status: {admissionChecks: [{state: Ready, podSetUpdates: [{name: a}, {name: c}]}]}}}

- name: merge-equal-requirements
  about: Pod sets that differ in nothing that the scheduler looks at share a PodTemplate.
  steps:
  - create: [{<<: *config, spec: {<<: *class, podSetMergePolicy: IdenticalWorkloadSchedulingRequirements}}]
  - *setup
  - *ready
  - *three-sets
  - {expect: *of-w, match: {spec: {podSets: {$exactly: [{count: 7, podTemplateRef: {name: "ppt-w-${id}-1-a"}}]}}}}

- name: request-details
  about: The autoscaler's estimate reaches the check, and its details the Job's node selector. A finished Job keeps no request.
  steps:
  - create:
    - <<: *config
      spec:
        <<: *class
        podSetUpdates: {nodeSelector: [{key: zone, valueFromProvisioningClassDetail: Zone}, {key: rack, valueFromProvisioningClassDetail: Absent}]}
  - *setup
  - *ready
  - create:
    - kind: Job
      metadata: {name: j, labels: *queue}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: app, resources: {limits: {cpu: 2}}}]}}}
  - *reserved
  - expect: {kind: PodTemplate, owner: "${workload}-${id}-1"}
    match: {template: {spec: {containers: [{resources: {requests: {cpu: "2"}}}]}}}
  - expect: {kind: Event, where: {reason: ProvisioningRequestCreated, involvedObject: {name: "${workload}"}}}
  - patch: *first
    status: {status: {conditions: [{<<: *true-now, type: Accepted}, {<<: *true-now, type: Provisioned, status: "False", message: in an hour}]}}
  - {expect: *workload, match: {status: {admissionChecks: [{state: Pending, message: in an hour}]}}}
  - {patch: *first, status: {status: {provisioningClassDetails: {Zone: south}, conditions: [{<<: *true-now, type: Provisioned}]}}}
  - {expect: *job, match: {spec: {suspend: false, template: {spec: {nodeSelector: {$exactly: {pool: amber, zone: south}}}}}}}
  - patch: *job
    status:
      status:
        startTime: "${now}"
        completionTime: "${now}"
        succeeded: 1
        conditions: [{<<: *true-now, type: SuccessCriteriaMet}, {<<: *true-now, type: Complete}]
  - {expect: *requests, count: 0}

- name: request-changed-config
  about: A request that waits is made anew when its class changes, and an expired booking is tried again.
  steps:
  - create: [{<<: *config, spec: {<<: *class, retryStrategy: {backoffBaseSeconds: 1}}}]
  - *setup
  - *ready
  - *submit
  - *reserved
  - expect: {kind: PodTemplate, owner: "${workload}-${id}-1"}
  - {patch: {kind: ProvisioningRequestConfig, name: "${id}"}, with: {spec: {provisioningClassName: atomic.example.com}}}
  - {expect: *first, match: {spec: {provisioningClassName: atomic.example.com}}}
  - {patch: *first, status: {status: {conditions: [{<<: *true-now, type: Provisioned}, {<<: *true-now, type: BookingExpired}]}}}
  - expect: *second
  - {patch: *second, status: *provisioned}
  - *started

- name: request-overridden-parameter
  about: A Job's annotation wins over the configuration's parameter, and its request stands.
  steps:
  - create: [{<<: *config, spec: {<<: *class, parameters: {hours: "1"}}}]
  - *setup
  - *ready
  - create: [{kind: Job, metadata: {name: j, labels: *queue, annotations: {provreq.kueue.x-k8s.io/hours: "6"}}, spec: *three}]
  - *reserved
  - {expect: *first, match: {spec: {parameters: {hours: "6"}}}, save: {uid: metadata/uid}}
  - {expect: *first, match: {metadata: {uid: "${uid}"}}, stays: 1}

- name: request-refused
  about: A PodTemplate that the API server refuses is stated on the check, and in an Event.
  steps:
  - create: [*config]
  - *setup
  - *ready
  - create:
    - kind: Workload
      metadata: {name: w}
      spec: {queueName: main, podSets: [{name: a, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}]}
  - {expect: {kind: Workload, name: w}, match: {status: {admissionChecks: [{state: Pending, message: "~PodTemplate.*image: Required"}]}}}
  - expect: {kind: Event, where: {reason: FailedCreate, type: Warning, involvedObject: {name: w}}}
  - {expect: *requests, count: 0}

- name: request-unanswered
  about: A request that gets no answer in time is deleted, and its quota is given back.
  steps:
  - create: [{<<: *config, metadata: {name: "${id}", annotations: {kuota.dev/answer-timeout-seconds: "2"}}}]
  - *setup
  - *ready
  - *submit
  - expect: *workload
    match:
      spec: {active: true}
      status:
        admission: null
        conditions: [{type: Evicted, status: "True", reason: AdmissionCheck, message: "~has not answered ProvisioningRequest .* for 2s"}]
        admissionChecks: [{retryCount: 1, requeueAfterSeconds: 60}]
  - {expect: *requests, count: 0}
