# Argo CD upgraded Karpenter from 0.37.3 to 1.0.8, and did not prune the old admission webhooks.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: karpenter
      namespace: karpenter
      labels:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/version: 1.0.8
      annotations:
        argocd.argoproj.io/tracking-id: payments-karpenter:apps/Deployment:karpenter/karpenter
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
              image: public.ecr.aws/karpenter/controller:1.0.8
              env:
                - name: KARPENTER_SERVICE
                  value: karpenter
                - name: CLUSTER_NAME
                  value: payments
                - name: WEBHOOK_PORT
                  value: "8443"
                - name: DISABLE_WEBHOOK
                  value: "false"
  - apiVersion: v1
    kind: Pod
    metadata:
      name: karpenter-7d4b9c6f5-x2m8q
      namespace: karpenter
      labels:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
    spec:
      containers:
        - name: controller
          image: public.ecr.aws/karpenter/controller:1.0.8
          env:
            - name: KARPENTER_SERVICE
              value: karpenter
            - name: CLUSTER_NAME
              value: payments
            - name: WEBHOOK_PORT
              value: "8443"
            - name: DISABLE_WEBHOOK
              value: "false"
    status:
      containerStatuses:
        - name: controller
          image: public.ecr.aws/karpenter/controller:1.0.8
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
      namespace: karpenter
      labels:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/version: 1.0.8
    spec:
      selector:
        app.kubernetes.io/name: karpenter
        app.kubernetes.io/instance: karpenter
      ports:
        - name: http-metrics
          port: 8080
        - name: https-webhook
          port: 8443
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
        - name: v1beta1
          served: true
          storage: false
      conversion:
        strategy: Webhook
        webhook:
          conversionReviewVersions:
            - v1beta1
            - v1
          clientConfig:
            caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJjRENDQVJXZ0F3SUJBZ0lKVHJmNUV1NitBVmxZTUFvR0NDcUdTTTQ5QkFNQ01DSXhJREFlQmdOVkJBTVQKRjJ0aGNuQmxiblJsY2k1cllYSndaVzUwWlhJdWMzWmpNQjRYRFRJMk1URXpNREV3TURBd01Gb1hEVEkyTVRJdwpOekV3TURBd01Gb3dJakVnTUI0R0ExVUVBeE1YYTJGeWNHVnVkR1Z5TG10aGNuQmxiblJsY2k1emRtTXdXVEFUCkJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVNDV2RBQU1PeEdYaWVzeDNmOVJqRXlOeWZIMS9SYSt4a2cKU05yRTRQa1ZCVHBKamU1MHloTmN6RHg1bm1aQmVLNFRYMDF6MEVUYk5jc1M3eHVQSnVISm96UXdNakFNQmdOVgpIUk1FQlRBREFRSC9NQ0lHQTFVZEVRUWJNQm1DRjJ0aGNuQmxiblJsY2k1cllYSndaVzUwWlhJdWMzWmpNQW9HCkNDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEdmpTSzZPZEVwZ1dlaDJDWTZuZXNPd3VDY00vcW9PbGt5SWx1Vm04VUsKTWdJaEFNY01BMkswcWZPdGszazJDWXp1QjBPWXpRTXlzQUxsQjFxR3B2WVJQeFhnCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0=
            service:
              name: karpenter
              namespace: karpenter
              port: 8443
              path: /conversion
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
        - name: v1beta1
          served: true
          storage: false
      conversion:
        strategy: Webhook
        webhook:
          conversionReviewVersions:
            - v1beta1
            - v1
          clientConfig:
            caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJjRENDQVJXZ0F3SUJBZ0lKVHJmNUV1NitBVmxZTUFvR0NDcUdTTTQ5QkFNQ01DSXhJREFlQmdOVkJBTVQKRjJ0aGNuQmxiblJsY2k1cllYSndaVzUwWlhJdWMzWmpNQjRYRFRJMk1URXpNREV3TURBd01Gb1hEVEkyTVRJdwpOekV3TURBd01Gb3dJakVnTUI0R0ExVUVBeE1YYTJGeWNHVnVkR1Z5TG10aGNuQmxiblJsY2k1emRtTXdXVEFUCkJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVNDV2RBQU1PeEdYaWVzeDNmOVJqRXlOeWZIMS9SYSt4a2cKU05yRTRQa1ZCVHBKamU1MHloTmN6RHg1bm1aQmVLNFRYMDF6MEVUYk5jc1M3eHVQSnVISm96UXdNakFNQmdOVgpIUk1FQlRBREFRSC9NQ0lHQTFVZEVRUWJNQm1DRjJ0aGNuQmxiblJsY2k1cllYSndaVzUwWlhJdWMzWmpNQW9HCkNDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEdmpTSzZPZEVwZ1dlaDJDWTZuZXNPd3VDY00vcW9PbGt5SWx1Vm04VUsKTWdJaEFNY01BMkswcWZPdGszazJDWXp1QjBPWXpRTXlzQUxsQjFxR3B2WVJQeFhnCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0=
            service:
              name: karpenter
              namespace: karpenter
              port: 8443
              path: /conversion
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
        - name: v1beta1
          served: true
          storage: false
      conversion:
        strategy: Webhook
        webhook:
          conversionReviewVersions:
            - v1beta1
            - v1
          clientConfig:
            caBundle: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJjRENDQVJXZ0F3SUJBZ0lKVHJmNUV1NitBVmxZTUFvR0NDcUdTTTQ5QkFNQ01DSXhJREFlQmdOVkJBTVQKRjJ0aGNuQmxiblJsY2k1cllYSndaVzUwWlhJdWMzWmpNQjRYRFRJMk1URXpNREV3TURBd01Gb1hEVEkyTVRJdwpOekV3TURBd01Gb3dJakVnTUI0R0ExVUVBeE1YYTJGeWNHVnVkR1Z5TG10aGNuQmxiblJsY2k1emRtTXdXVEFUCkJnY3Foa2pPUFFJQkJnZ3Foa2pPUFFNQkJ3TkNBQVNDV2RBQU1PeEdYaWVzeDNmOVJqRXlOeWZIMS9SYSt4a2cKU05yRTRQa1ZCVHBKamU1MHloTmN6RHg1bm1aQmVLNFRYMDF6MEVUYk5jc1M3eHVQSnVISm96UXdNakFNQmdOVgpIUk1FQlRBREFRSC9NQ0lHQTFVZEVRUWJNQm1DRjJ0aGNuQmxiblJsY2k1cllYSndaVzUwWlhJdWMzWmpNQW9HCkNDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEdmpTSzZPZEVwZ1dlaDJDWTZuZXNPd3VDY00vcW9PbGt5SWx1Vm04VUsKTWdJaEFNY01BMkswcWZPdGszazJDWXp1QjBPWXpRTXlzQUxsQjFxR3B2WVJQeFhnCi0tLS0tRU5EIENFUlRJRklDQVRFLS0tLS0=
            service:
              name: karpenter
              namespace: karpenter
              port: 8443
              path: /conversion
    status:
      storedVersions:
        - v1
  - apiVersion: karpenter.sh/v1
    kind: NodePool
    metadata:
      name: general
      managedFields:
        - manager: argocd-controller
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
  - apiVersion: karpenter.sh/v1
    kind: NodeClaim
    metadata:
      name: general-4hx9z
      finalizers:
        - karpenter.sh/termination
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements: []
    status:
      nodeName: node-general-4hx9z
      providerID: aws:///us-west-2a/i-0abc1234
  - apiVersion: karpenter.k8s.aws/v1
    kind: EC2NodeClass
    metadata:
      name: default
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
  - apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
    metadata:
      name: defaulting.webhook.karpenter.k8s.aws
      labels:
        app.kubernetes.io/version: 0.37.3
    webhooks:
      - name: defaulting.webhook.karpenter.k8s.aws
        admissionReviewVersions:
          - v1
        sideEffects: None
        failurePolicy: Fail
        clientConfig:
          service:
            name: karpenter
            namespace: karpenter
            port: 8443
            path: /default/karpenter.k8s.aws
        rules:
          - apiGroups:
              - karpenter.k8s.aws
            apiVersions:
              - v1beta1
            operations:
              - CREATE
              - UPDATE
            resources:
              - ec2nodeclasses
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata:
      name: validation.webhook.karpenter.sh
      labels:
        app.kubernetes.io/version: 0.37.3
    webhooks:
      - name: validation.webhook.karpenter.sh
        admissionReviewVersions:
          - v1
        sideEffects: None
        failurePolicy: Fail
        clientConfig:
          service:
            name: karpenter
            namespace: karpenter
            port: 8443
            path: /validate/karpenter.sh
        rules:
          - apiGroups:
              - karpenter.sh
            apiVersions:
              - v1beta1
            operations:
              - CREATE
              - UPDATE
            resources:
              - nodepools
              - nodeclaims
              - nodeclaims/status
