# Dynamic resource allocation. Unless a scenario says otherwise, the queue has 4 example.org/gpu and 80Gi of gpu.memory.
featureGates: [DRAExtendedResource, DRAPartitionableDevices]
config:
  resources:
    excludeResourcePrefixes: [excluded.example.org]
    deviceClassMappings:
    - {name: example.org/gpu, deviceClassNames: [whole, other, devices-selectors, devices-extended, devices-late-class]}
    - name: gpu.memory
      deviceClassNames: [devices-counters, devices-counted-extended]
      sources:
      - counter:
          name: memory
          driver: parts.example.org
          deviceSelector: {cel: {expression: "device.attributes['parts.example.org'].type == 'part'"}}
anchors:
- &setup
  create:
  - {kind: Namespace, metadata: {name: "${id}"}}
  - {kind: ResourceFlavor, metadata: {name: "${id}"}}
  - kind: ClusterQueue
    metadata: {name: "${id}"}
    spec:
      namespaceSelector: {}
      resourceGroups:
      - coveredResources: [example.org/gpu, gpu.memory, example.org/plain, excluded.example.org/card]
        flavors:
        - name: "${id}"
          resources:
          - {name: example.org/gpu, nominalQuota: 4}
          - {name: gpu.memory, nominalQuota: 80Gi}
          - {name: example.org/plain, nominalQuota: 4}
          - {name: excluded.example.org/card, nominalQuota: 4}
  - {kind: LocalQueue, metadata: {name: main}, spec: {clusterQueue: "${id}"}}
- &queued {kueue.x-k8s.io/queue-name: main}
- &template {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: gpus}}
- &class {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: "${id}"}}
- &slice {apiVersion: resource.k8s.io/v1, kind: ResourceSlice}
- &one-gpu {<<: *template, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: whole}}]}}}}
- &pod {restartPolicy: Never, containers: [{name: c, image: i}], resourceClaims: [{name: c, resourceClaimTemplateName: gpus}]}
- &a {kind: Job, metadata: {name: a, labels: *queued}, spec: {parallelism: 2, template: {spec: *pod}}}
- &b {<<: *a, metadata: {name: b, labels: *queued}}
- &wl-a {kind: Workload, owner: a}
- &wl-b {kind: Workload, owner: b}
- &a-starts {expect: {kind: Job, name: a}, match: {spec: {suspend: false}}, within: 60}
- &b-starts {expect: {kind: Job, name: b}, match: {spec: {suspend: false}}, within: 60}
- &inadmissible
  status:
    admission: null
    conditions:
    - {type: QuotaReserved, status: "False", reason: Inadmissible}
    - {type: Requeued, status: "False", reason: Inadmissible}
- &pending {type: QuotaReserved, status: "False", reason: Pending}

scenarios:
- name: devices-counted
  about: Each pod is charged the devices of its templates, summed over the classes of one mapping, and others wait for them.
  steps:
  - *setup
  - create:
    - <<: *template
      spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: whole}}, {name: s, exactly: {deviceClassName: other}}]}}}
    - *a
  - *a-starts
  - expect: *wl-a
    match:
      status: {admission: {podSetAssignments: [{flavors: {example.org/gpu: "${id}"}, resourceUsage: {$exactly: {example.org/gpu: "4"}}}]}}
  - create: [*b]
  - expect: *wl-b
    match: {status: {conditions: [*pending], resourceRequests: [{resources: {example.org/gpu: "4"}}]}}
  - expect: {kind: ClusterQueue, name: "${id}"}
    match: {status: {pendingWorkloads: 1, flavorsUsage: [{resources: [{name: example.org/gpu, total: "4"}]}]}}
  - delete: {kind: Job, name: a}
  - *b-starts

- name: devices-inadmissible
  about: What cannot be counted is inadmissible, and does not count as pending.
  steps:
  - *setup
  - {patch: {kind: Namespace, name: "${id}"}, with: {metadata: {labels: {resource.kubernetes.io/admin-access: "true"}}}}
  - create:
    - {<<: *template, metadata: {name: unmapped}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: unmapped}}]}}}}
    - {<<: *template, metadata: {name: all}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: whole, allocationMode: All}}]}}}}
    - {<<: *template, metadata: {name: admin}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: whole, adminAccess: true}}]}}}}
    - {<<: *template, metadata: {name: first}, spec: {spec: {devices: {requests: [{name: r, firstAvailable: [{name: s, deviceClassName: whole}]}]}}}}
    - {kind: Job, metadata: {name: unmapped, labels: *queued}, spec: {template: {spec: {<<: *pod, resourceClaims: [{name: c, resourceClaimTemplateName: unmapped}]}}}}
    - {kind: Job, metadata: {name: all, labels: *queued}, spec: {template: {spec: {<<: *pod, resourceClaims: [{name: c, resourceClaimTemplateName: all}]}}}}
    - {kind: Job, metadata: {name: admin, labels: *queued}, spec: {template: {spec: {<<: *pod, resourceClaims: [{name: c, resourceClaimTemplateName: admin}]}}}}
    - {kind: Job, metadata: {name: first, labels: *queued}, spec: {template: {spec: {<<: *pod, resourceClaims: [{name: c, resourceClaimTemplateName: first}]}}}}
    - {kind: Job, metadata: {name: direct, labels: *queued}, spec: {template: {spec: {<<: *pod, resourceClaims: [{name: c, resourceClaimName: shared}]}}}}
  - {expect: {kind: Workload}, count: 5, match: *inadmissible, stays: 1}
  - create: [*one-gpu, *a]
  - *a-starts
  - {expect: {kind: ClusterQueue, name: "${id}"}, match: {status: {pendingWorkloads: 0, admittedWorkloads: 1}}}

- name: devices-late-template
  about: A workload waits for its template, and keeps its charge when the template is replaced by a larger one.
  steps:
  - *setup
  - create: [*a]
  - {expect: *wl-a, match: *inadmissible}
  - create: [*one-gpu]
  - *a-starts
  - &a-has-two
    expect: *wl-a
    match: {status: {admission: {podSetAssignments: [{resourceUsage: {$exactly: {example.org/gpu: "2"}}}]}}}
  - {expect: *wl-a, match: {status: {conditions: {$none: {type: Requeued}}}}}
  - delete: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, name: gpus}
  - create: [{<<: *template, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: whole, count: 2}}]}}}}]
  - sleep: 1
  - create: [*b]
  - {expect: *wl-b, match: {status: {conditions: [*pending]}}}
  - *a-has-two

- name: devices-selectors
  about: A request with a selector waits for its class, and until the cluster has enough devices that match both.
  steps:
  - *setup
  - create:
    - <<: *template
      spec:
        spec:
          devices:
            requests:
            - name: r
              exactly:
                deviceClassName: "${id}"
                count: 2
                selectors: [{cel: {expression: "device.capacity['gpu.example.org'].memory.compareTo(quantity('40Gi')) >= 0"}}]
    - <<: *slice
      metadata: {name: "${id}-1"}
      spec: &node-1
        driver: gpu.example.org
        nodeName: one
        pool: {name: one, generation: 1, resourceSliceCount: 1}
        devices: [{name: large, capacity: {memory: {value: 80Gi}}}, {name: small, capacity: {memory: {value: 16Gi}}}]
    - *a
  - {expect: *wl-a, match: *inadmissible}
  - create: [{<<: *class, spec: {selectors: [{cel: {expression: "device.driver == 'gpu.example.org'"}}]}}]
  - {expect: *wl-a, match: *inadmissible, stays: 2}
  - create:
    - {<<: *slice, metadata: {name: "${id}-2"}, spec: {<<: *node-1, nodeName: two, pool: {name: two, generation: 1, resourceSliceCount: 1}}}
  - *a-starts
  - {expect: *wl-a, match: {status: {admission: {podSetAssignments: [{resourceUsage: {$exactly: {example.org/gpu: "4"}}}]}}}}

- name: devices-extended
  about: An extended resource of a mapped class is charged once, to the mapping, beside the pod's claims. One of an unmapped class keeps its name, even if that is excluded.
  steps:
  - *setup
  - create:
    - {<<: *class, spec: {extendedResourceName: example.org/card}}
    - {<<: *class, metadata: {name: "${id}-plain"}, spec: {extendedResourceName: example.org/plain}}
    - {<<: *class, metadata: {name: "${id}-excluded"}, spec: {extendedResourceName: excluded.example.org/card}}
    - *one-gpu
  - sleep: 1
  - create:
    - <<: *a
      spec:
        template:
          spec:
            <<: *pod
            containers:
            - {name: c, image: i, resources: {limits: {example.org/card: 2, example.org/plain: 1, excluded.example.org/card: 1, excluded.example.org/other: 1}}}
  - expect: *wl-a
    match:
      status: {admission: {podSetAssignments: [{resourceUsage: {$exactly: {example.org/gpu: "3", example.org/plain: "1", excluded.example.org/card: "1"}}}]}}

- name: devices-late-class
  about: A workload that waits for quota of an extended resource is charged anew when a class comes to back it.
  steps:
  - *setup
  - create: [{<<: *a, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: &late {example.org/late: 2}, limits: *late}}]}}}}]
  - {expect: *wl-a, match: {status: {conditions: [*pending]}}}
  - create: [{<<: *class, spec: {extendedResourceName: example.org/late}}]
  - *a-starts
  - *a-has-two

- name: devices-counters
  about: A class with a counter source is charged the most that a matching device consumes, from whole pools only.
  steps:
  - *setup
  - create:
    - {<<: *class, spec: {selectors: [{cel: {expression: "device.driver == 'parts.example.org'"}}]}}
    - {<<: *template, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: "${id}", count: 2}}]}}}}
    - <<: *slice
      metadata: {name: "${id}-devices"}
      spec:
        <<: &pool {driver: parts.example.org, nodeName: one, pool: {name: one, generation: 1, resourceSliceCount: 2}}
        sharedCounters: [{name: gpu, counters: {memory: {value: 40Gi}}}]
        devices:
        - {name: small, attributes: {type: {string: part}}, consumesCounters: [{counterSet: gpu, counters: {memory: {value: 5Gi}}}]}
        - {name: medium, attributes: {type: {string: part}}, consumesCounters: [{counterSet: gpu, counters: {memory: {value: 10Gi}}}]}
        - {name: whole, attributes: {type: {string: whole}}, consumesCounters: [{counterSet: gpu, counters: {memory: {value: 40Gi}}}]}
    - *a
  - {expect: *wl-a, match: *inadmissible, stays: 1}
  - create: [{<<: *slice, metadata: {name: "${id}-rest"}, spec: *pool}]
  - *a-starts
  - {expect: *wl-a, match: {status: {admission: {podSetAssignments: [{resourceUsage: {$exactly: {gpu.memory: 40Gi}}}]}}}}
  - expect: {kind: ClusterQueue, name: "${id}"}
    match: {status: {flavorsUsage: [{resources: [{name: gpu.memory, total: 40Gi}]}]}}

- name: devices-counted-extended
  about: An extended resource cannot stand for a class that is charged by a counter.
  steps:
  - *setup
  - create: [{<<: *class, spec: {extendedResourceName: example.org/part}}]
  - sleep: 1
  - create: [{<<: *a, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {requests: &part {example.org/part: 1}, limits: *part}}]}}}}]
  - {expect: *wl-a, match: *inadmissible}
