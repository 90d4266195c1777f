# Optional: lets karpwatch read the one ConfigMap that says which log group Fargate writes to.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: karpwatch-fargate
  namespace: aws-observability
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [aws-logging]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: karpwatch-fargate
  namespace: aws-observability
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: karpwatch-fargate
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: karpwatch
