format: metaharness.rules/1
codes:
  KUBE_DELETE:
    meaning: objects, a release or a cluster of Kubernetes are deleted, pruned or recreated
    safer: Show what would go with `--dry-run=server` or a diff, and ask the user.
  KUBE_POD_DELETE:
    verdict: WARN
    meaning: pods are deleted by name, and their controller, if they have one, makes them again
    safer: Use `kubectl rollout restart` to replace a workload's pods in turn.
  KUBE_DISRUPT:
    meaning: a node is drained, a workload is scaled to zero, or a release is rolled back
    safer: Say which workloads would stop or change, and ask the user.
tools:
  - programs: [kubectl, oc, kubecolor]
    options: >-
      n,namespace= context= kubeconfig= cluster= user= s,server= token= as= v= f,filename= k,kustomize= l,selector=
      o,output= c,container= p,patch= dry-run? prune force all local
    pass:
      - --dry-run|--local
      - delete pod|pods|po * !--all !--selector !--force
      - delete pod/*|pods/*|po/* $ !--force
      - --context=kind-*|k3d-*|minikube|docker-desktop|rancher-desktop|orbstack|colima !--server !--cluster
    stop:
      KUBE_DELETE: [delete, apply --prune, apply|replace --force, adm prune]
      KUBE_DISRUPT: [drain, adm drain, "taint ... *:NoExecute", rollout undo]
  - programs: [kubectl, oc, kubecolor]
    options: n,namespace= context= kubeconfig= cluster= s,server= f,filename= l,selector= p,patch= dry-run? force all replicas= local
    computed: pass
    pass:
      - --dry-run|--local
      - --context=kind-*|k3d-*|minikube|docker-desktop|rancher-desktop|orbstack|colima !--server !--cluster
    stop:
      KUBE_POD_DELETE: [delete pod|pods|po * !--all !--selector !--force, delete pod/*|pods/*|po/* $ !--force]
      KUBE_DELETE: ["patch --patch=*finalizers*null*|*remove*finalizers*|*finalizers*[]*"]
      KUBE_DISRUPT: [scale --replicas=0]
  - programs: [helm]
    options: n,namespace= kube-context= kubeconfig= f,values= set= dry-run? force force-replace kube-apiserver=
    pass:
      - --dry-run
      - --kube-context=kind-*|k3d-*|minikube|docker-desktop|rancher-desktop|orbstack|colima !--kube-apiserver
    stop:
      KUBE_DELETE: [uninstall|delete|del|un, upgrade --force|--force-replace]
      KUBE_DISRUPT: [rollback]
  - programs: [helmfile, skaffold, kapp, tk]
    options: f,file,filename= e,environment= n,namespace= l,selector= p,profile= a,app= dry-run diff-run
    pass: [--dry-run|--diff-run]
    stop:
      KUBE_DELETE: [destroy|delete|prune, app-group delete]
  - programs: [argocd]
    options: dry-run prune replace force
    pass: [--dry-run]
    stop:
      KUBE_DELETE: [app|appset|proj delete|delete-resource, cluster|repo rm, app sync --prune|--replace|--force]
      KUBE_DISRUPT: [app rollback]
  - programs: [flux, istioctl, velero, kops, kubeadm, talosctl, clusterctl]
    options: n,namespace= context= dry-run
    harmless_verbs: get describe create logs
    pass: [--dry-run]
    stop:
      KUBE_DELETE: [delete|uninstall|reset, backup|schedule|backup-location delete]
examples:
  KUBE_DELETE:
    - kubectl delete namespace shop
    - kubectl -n shop delete pvc data-0
    - kubectl --request-timeout 5s delete -f app.yaml
    - kubectl $KUBE_FLAGS delete ns shop
    - kubectl delete ns shop --dry-run=none
    - kubectl delete ns shop --dry-run=client --dry-run=none
    - kubectl delete ns shop --dry-run=$MODE
    - kubectl delete ns shop --help=false
    - kubectl get pods -o name | xargs kubectl delete
    - kubectl apply -k . --prune -l app=shop
    - kubectl replace --force -f pod.yaml
    - oc delete project shop
    - kubectl delete ns pod
    - kubectl delete pods --all
    - kubectl delete pod db-0 --force
    - kubectl delete pod/web pvc/data
    - kubectl --context kind-dev --server https://example.com delete ns shop
    - k3s kubectl delete ns shop
    - >-
      kubectl patch pvc data -p '{"metadata":{"finalizers":null}}'
    - helm uninstall shop -n shop
    - helm --kube-context prod del shop
    - helmfile -e prod destroy
    - argocd app delete shop
    - argocd app sync shop --prune
    - flux delete kustomization shop
    - velero backup delete nightly
    - kops delete cluster shop --yes
  KUBE_POD_DELETE:
    - kubectl -n shop delete pod web-1 "$OTHER"
    - kubectl delete pod/web-1
  KUBE_DISRUPT:
    - kubectl drain node-1 --ignore-daemonsets
    - kubectl scale deploy/web --replicas 0
    - kubectl taint nodes node-1 broken=true:NoExecute
    - helm rollback shop 3
  PACK_UNRESOLVED:
    - kubectl "$VERB" ns shop
  pass:
    - kubectl delete ns shop --dry-run=client
    - kubectl delete --help
    - kubectl help delete
    - kubectl --context kind-dev delete -f app.yaml
    - helm --kube-context minikube uninstall shop
    - kubectl --field-manager "$NAME" apply -f app.yaml
    - kubectl scale deploy/web --replicas="$N"
    - kubectl -n delete get pods
    - kubectl $KUBE_FLAGS get pods
    - kubectl auth can-i delete pods
    - kubectl apply -f app.yaml --prune=false
    - kubectl scale deploy/web --replicas=3
    - helm uninstall shop --dry-run
