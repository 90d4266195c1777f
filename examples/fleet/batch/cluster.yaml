# The node role was renamed, and the controller may not pass the new one.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: karpenter
      namespace: kube-system
      labels:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/version: 1.14.1
      annotations:
        meta.helm.sh/release-name: karpenter
        meta.helm.sh/release-namespace: kube-system
    spec:
      replicas: 1
      selector:
        matchLabels:
          app.kubernetes.io/name: karpenter
          app.kubernetes.io/instance: karpenter
      template:
        metadata:
          labels:
            app.kubernetes.io/name: karpenter
            app.kubernetes.io/instance: karpenter
        spec:
          containers:
            - name: controller
              image: public.ecr.aws/karpenter/controller:1.14.1
              env:
                - name: KARPENTER_SERVICE
                  value: karpenter
                - name: CLUSTER_NAME
                  value: batch
                - name: AWS_REGION
                  value: eu-west-1
  - apiVersion: v1
    kind: Pod
    metadata:
      name: karpenter-7d4b9c6f5-x2m8q
      namespace: kube-system
      labels:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
    spec:
      containers:
        - name: controller
          image: public.ecr.aws/karpenter/controller:1.14.1
          env:
            - name: KARPENTER_SERVICE
              value: karpenter
            - name: CLUSTER_NAME
              value: batch
            - name: AWS_REGION
              value: eu-west-1
    status:
      containerStatuses:
        - name: controller
          image: public.ecr.aws/karpenter/controller:1.14.1
          imageID: ""
          ready: true
          restartCount: 0
          state:
            running:
              startedAt: 2026-12-01T09:00:00.000Z
  - apiVersion: v1
    kind: Service
    metadata:
      name: karpenter
      namespace: kube-system
      labels:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/version: 1.14.1
    spec:
      selector:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
      ports:
        - name: http-metrics
          port: 8080
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: ec2nodeclasses.karpenter.k8s.aws
    spec:
      group: karpenter.k8s.aws
      scope: Cluster
      names:
        kind: EC2NodeClass
        plural: ec2nodeclasses
      versions:
        - name: v1
          served: true
          storage: true
      conversion:
        strategy: None
    status:
      storedVersions:
        - v1
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: nodeclaims.karpenter.sh
    spec:
      group: karpenter.sh
      scope: Cluster
      names:
        kind: NodeClaim
        plural: nodeclaims
      versions:
        - name: v1
          served: true
          storage: true
      conversion:
        strategy: None
    status:
      storedVersions:
        - v1
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: nodepools.karpenter.sh
    spec:
      group: karpenter.sh
      scope: Cluster
      names:
        kind: NodePool
        plural: nodepools
      versions:
        - name: v1
          served: true
          storage: true
      conversion:
        strategy: None
    status:
      storedVersions:
        - v1
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata:
      name: defaulting.mesh.example.com
    webhooks:
      - name: defaulting.mesh.example.com
        admissionReviewVersions:
          - v1
        sideEffects: None
        failurePolicy: Ignore
        clientConfig:
          service:
            name: karpenter
            namespace: karpenter
            port: 8443
            path: /admit
        rules: []
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata:
      name: validation.karpenter-policy.example.com
    webhooks:
      - name: validation.karpenter-policy.example.com
        admissionReviewVersions:
          - v1
        sideEffects: None
        failurePolicy: Ignore
        clientConfig:
          service:
            name: karpenter
            namespace: karpenter
            port: 8443
            path: /admit
        rules: []
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata:
      name: default
    spec:
      role: node-role
      subnetSelectorTerms:
        - tags:
            karpenter.sh/discovery: prod
    status:
      conditions:
        - type: Ready
          status: "False"
          reason: Ready
          message: ""
          lastTransitionTime: 2026-12-01T09:30:00.000Z
        - type: ValidationSucceeded
          status: "False"
          reason: RunInstancesAuthCheckFailed
          message: Controller isn't authorized to call ec2:RunInstances
          lastTransitionTime: 2026-12-01T09:30:00.000Z
        - type: AMIsReady
          status: "True"
          reason: AMIsReady
          message: ""
          lastTransitionTime: 2026-12-01T09:30:00.000Z
        - type: SubnetsReady
          status: "True"
          reason: SubnetsReady
          message: ""
          lastTransitionTime: 2026-12-01T09:30:00.000Z
        - type: SecurityGroupsReady
          status: "True"
          reason: SecurityGroupsReady
          message: ""
          lastTransitionTime: 2026-12-01T09:30:00.000Z
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata:
      name: general
      managedFields:
        - manager: kubectl
          operation: Apply
          apiVersion: karpenter.sh/v1
          time: 2026-12-01T00:00:00.000Z
    spec:
      template:
        spec:
          nodeClassRef:
            group: karpenter.k8s.aws
            kind: EC2NodeClass
            name: default
          requirements: []
    status:
      conditions:
        - type: Ready
          status: "False"
          reason: Ready
          message: ""
          lastTransitionTime: 2026-12-01T09:30:00.000Z
        - type: NodeClassReady
          status: "False"
          reason: UnhealthyDependents
          message: ""
          lastTransitionTime: 2026-12-01T09:30:00.000Z
  - apiVersion: karpenter.sh/v1
    kind: NodeClaim
    metadata:
      name: general-j0300
      finalizers:
        - karpenter.sh/termination
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements: []
    status:
      nodeName: node-general-j0300
      providerID: aws:///us-west-2a/i-0abc1234
      conditions:
        - type: Launched
          status: "True"
          reason: Launched
          message: ""
          lastTransitionTime: 2026-12-01T05:00:00.000Z
        - type: Registered
          status: "True"
          reason: Registered
          message: ""
          lastTransitionTime: 2026-12-01T05:00:00.000Z
  - apiVersion: v1
    kind: Pod
    metadata:
      name: render-55487bc978-x2m8q
      namespace: apps
    spec: {}
    status:
      phase: Pending
      conditions:
        - type: PodScheduled
          status: "False"
          reason: Unschedulable
          message: ""
          lastTransitionTime: 2026-12-01T09:20:00.000Z
  - apiVersion: v1
    kind: Pod
    metadata:
      name: render-55487bc978-b7k4t
      namespace: apps
    spec: {}
    status:
      phase: Pending
      conditions:
        - type: PodScheduled
          status: "False"
          reason: Unschedulable
          message: ""
          lastTransitionTime: 2026-12-01T09:20:00.000Z
