# The worker and the desk, for a Kafka and a Redis that you already have.
# docs/deployment.md has the commands.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml, desk.yaml]
images:
  - name: streamdedup
    newName: registry.example/streamdedup
    newTag: 0.4.0
# The map's name ends in a hash of the file, so a change of settings restarts the pods.
configMapGenerator:
  - name: streamdedup
    files: [streamdedup.toml]
