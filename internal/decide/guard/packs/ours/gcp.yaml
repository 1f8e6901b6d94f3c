format: metaharness.rules/1
codes:
  GCP_DELETE:
    meaning: resources or data in Google Cloud are deleted, destroyed or overwritten
    safer: List what would go, and ask the user.
  GCP_DISRUPT:
    meaning: a machine, database, service or key in Google Cloud is stopped, disabled or failed over, or access is taken away
    safer: Say what would stop working, and ask the user.
tools:
  - programs: [gcloud]
    options: project= account= configuration= format= filter= zone= region= dry-run delete-unmatched-destination-objects
    harmless_verbs: >-
      list describe create update ssh scp cp ls cat read add-* get-* execute call publish submit help
      tail start pause resume enable export access invoke pull
    pass:
      - --dry-run
      - config|components|topic|auth
      - run|functions|app|workflows deploy
      - alpha|beta run|functions|app|workflows deploy
      - run jobs deploy
      - scheduler jobs run
      - workflows run
    stop:
      GCP_DELETE:
        - ... delete|delete-*|bulk-delete|destroy|purge|rm|restore
        - ... rsync --delete-unmatched-destination-objects
      GCP_DISRUPT:
        - ... instances stop|reset|suspend|failover|restart
        - ... services|versions|keys|service-accounts disable
        - ... projects unlink
        - ... remove-iam-policy-binding|set-iam-policy
        - ... managed recreate-instances
  - programs: [gcloud]
    options: project= sql,ddl= num-nodes,size=
    ignore_case: true
    computed: pass
    stop:
      GCP_DELETE: [--sql=drop*table*|drop*database*|delete*where*true]
      GCP_DISRUPT: [... resize --size=0]
  - programs: [cbt]
    style: single-dash
    options: project= instance= creds=
    stop:
      GCP_DELETE: [delete*]
  - programs: [gsutil]
    options: o= h= u= i= d n
    pass: [rsync -n]
    stop:
      GCP_DELETE: [rm|rb, rsync -d]
  - programs: [bq]
    style: single-dash
    options: project_id= dataset_id= location= format= dry_run replace
    script: [operands]
    pass: [--dry_run, load !--replace]
    stop:
      GCP_DELETE:
        - rm|truncate
        - load|query --replace
        - /(^|;)\s*(drop\s+(table|schema)|truncate\s+table|delete\s[^;]*\swhere\s+(true|1\s*=\s*1)\s*(;|\z))/
  - programs: [firebase]
    options: P,project= dry-run
    pass: [--dry-run]
    stop:
      GCP_DELETE: ["*:delete|*:remove|*:destroy|*:uninstall"]
      GCP_DISRUPT: ["hosting:disable"]
examples:
  GCP_DELETE:
    - gcloud projects delete shop
    - gcloud --project shop beta sql instances delete main --quiet
    - gcloud compute instances delete list
    - gcloud secrets versions destroy 1 --secret key
    - gcloud sql backups restore 12 --restore-instance main
    - gcloud storage rm -r gs://shop
    - gcloud storage rsync . gs://shop --delete-unmatched-destination-objects
    - gcloud deploy targets delete live
    - gcloud spanner databases ddl update shop --ddl 'DROP TABLE orders'
    - cbt deletetable orders
    - gsutil -m rm -r gs://shop
    - gsutil -m rsync -rd . gs://shop
    - bq rm -r -f shop
    - bq query 'DROP TABLE shop.orders'
    - firebase firestore:delete --all-collections
  GCP_DISRUPT:
    - gcloud compute instances stop web-1
    - gcloud projects set-iam-policy shop policy.json
    - gcloud container clusters resize shop --num-nodes 0
    - gcloud services disable run.googleapis.com
  pass:
    - gcloud compute instances describe delete-me
    - gcloud compute instances delete --help
    - gcloud config configurations delete old
    - gcloud run deploy delete-user --source .
    - gcloud run services logs tail delete-user
    - gcloud scheduler jobs run delete-old
    - gsutil rsync -n -d . gs://shop
    - bq query --dry_run 'DROP TABLE shop.orders'
