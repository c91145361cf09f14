# docs/guides/kubernetes.md has the steps. Set the image, the bucket and the region here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - api.yaml
  - worker.yaml
images:
  - name: maxmargin
    newName: registry.example.com/maxmargin
    newTag: 0.2.0
configMapGenerator:
  - name: maxmargin
    literals:
      - MAXMARGIN_STORAGE_URL=s3://bucket/maxmargin
      - AWS_REGION=eu-west-1
      # The API checks a fit against this, so it must be the workers' limit.
      - MAXMARGIN_MAX_FIT_MEMORY_MB=8192
      # An evicted pod costs its job a try.
      - MAXMARGIN_MAX_TRIES=5
