# The descheduler with the BufferKeeper plugin, in place of the keeper's own Deployment or CronJob.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../base
- rbac.yaml
- configmap.yaml
- cronjob.yaml
patches:
# The policy is in the plugin's args.
- patch: |
    $patch: delete
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: buffer-keeper-policy, namespace: buffer-keeper}
