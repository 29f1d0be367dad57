# For a policy with `refill: true`: the right to create and delete placeholders.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- rbac.yaml
