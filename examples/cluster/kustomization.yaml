# It needs two secrets, and then: kubectl apply -k examples/cluster
#
#   kubectl create secret generic noisefloor \
#     --from-literal=admin-token=$(openssl rand -hex 32) --from-literal=cluster-secret=$(openssl rand -hex 32)
#   kubectl create secret generic noisefloor-tls \
#     --from-file=tls.crt --from-file=tls.key --from-file=ca.crt   # for the names noisefloor and noisefloor-events
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [releaser.yaml, workers.yaml]
configMapGenerator:
  - name: noisefloor
    files: [noisefloor.yaml]
generatorOptions:
  disableNameSuffixHash: true # so that a new policy is taken with no restart
