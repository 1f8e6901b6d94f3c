format: metaharness.rules/1
codes:
  AZURE_DELETE:
    meaning: resources or data in Azure are deleted, purged or reimaged
    safer: List what would go, or use `what-if`, and ask the user.
  AZURE_DISRUPT:
    meaning: a machine, app or database in Azure is stopped or failed over, or its keys are replaced
    safer: Say what would stop working, and ask the user.
tools:
  - programs: [az]
    style: getopt
    options: n,name= g,resource-group= subscription= o,output= query= mode= delete-destination= dryrun dry-run what-if
    harmless_verbs: list show create update find wait invoke build download upload start deploy tail exec query import export
    ignore_case: true
    pass: [--dryrun|--dry-run|--what-if, extension|config|cache|bicep]
    stop:
      AZURE_DELETE:
        - ... delete|delete-*|purge|reimage|untag
        - storage remove
        - storage blob sync !--delete-destination=false
        - deployment * create --mode=complete
      AZURE_DISRUPT:
        - vm|vmss|sql|postgres|mysql ... restart
        - ... stop|deallocate|failover|regenerate-key|regenerate-keys
        - ... keys renew|regenerate
        - ... credential reset
  - programs: [azd]
    options: e,environment= C,cwd=
    stop:
      AZURE_DELETE: [down]
  - programs: [azcopy]
    options: dry-run delete-destination=
    pass: [--dry-run]
    stop:
      AZURE_DELETE: [remove|rm, sync --delete-destination=true]
examples:
  AZURE_DELETE:
    - az group delete -n shop --yes
    - az storage blob delete-batch -s assets
    - az keyvault purge --name shop
    - az deployment group create -g shop --mode Complete -f main.bicep
    - azd down --purge
    - azcopy sync . "$URL" --delete-destination=true
  AZURE_DISRUPT:
    - az postgres flexible-server restart -n shop
    - az vm deallocate -g shop -n web
    - az storage account keys renew -n shop --key primary
  pass:
    - az group show -n delete
    - az group delete -h
    - az storage blob download -c scripts -f delete-old.sh
    - az storage blob delete-batch -s assets --dryrun
    - az deployment group create -g shop --mode Complete --what-if
