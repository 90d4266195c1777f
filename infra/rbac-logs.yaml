# Optional: lets karpwatch read Karpenter's log from its pods, where CloudWatch does not have it.
#   kubectl apply -n KARPENTER_NAMESPACE -f infra/rbac-logs.yaml
# Pod names are generated, so this covers every pod in that namespace. karpwatch asks only for the controller's.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: karpwatch-logs
rules:
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: karpwatch-logs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: karpwatch-logs
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: karpwatch
