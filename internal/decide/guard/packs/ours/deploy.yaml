format: metaharness.rules/1
codes:
  DEPLOY_DESTROY:
    meaning: a deployment tool destroys an app, a stack, its state or its stored data
    safer: Preview what would go, and ask the user.
  DEPLOY_SECRET_DELETE:
    meaning: a stored secret, or a store of them, is deleted or revoked
    safer: Say which secret is no longer needed, and leave deleting it to the user.
tools:
  - programs: [pulumi]
    options: s,stack= C,cwd= preview-only
    pass: [--preview-only]
    stop:
      DEPLOY_DESTROY: [destroy|down|dn, stack rm|remove|import, state delete|remove|rm, env rm]
  - programs: [cdktf, serverless, sls, sst, vagrant, kamal]
    options: s,stage= r,region= c,config= d,destination=
    stop:
      DEPLOY_DESTROY: [destroy|remove, app|accessory remove]
  - programs: [heroku]
    options: a,app= r,remote=
    stop:
      DEPLOY_DESTROY: ["destroy|*:destroy|*:delete|addons:remove|pg:copy|pg:backups:restore"]
  - programs: [fly, flyctl]
    options: a,app= c,config=
    harmless_verbs: list show create deploy launch ssh logs status set
    stop:
      DEPLOY_DESTROY: [... destroy, apps|app|volumes|volume|vol|machine|machines|m delete|remove|rm]
      DEPLOY_SECRET_DELETE: [secrets unset]
  - programs: [vercel, vc]
    options: S,scope= t,token= cwd=
    stop:
      DEPLOY_DESTROY: [remove|rm, project|projects|domains|dns|alias|blob remove|rm|del]
      DEPLOY_SECRET_DELETE: [env remove|rm]
  - programs: [netlify, ntl]
    stop:
      DEPLOY_DESTROY: ["sites:delete|blobs:delete"]
      DEPLOY_SECRET_DELETE: ["env:unset|env:delete|env:remove"]
  - programs: [wrangler, doctl, hcloud, linode-cli, scw, oci, openstack, railway, supabase]
    options: e,env= c,config= dry-run local
    harmless_verbs: list get describe show create put run execute ssh deploy new
    pass: [--dry-run|--local, context|config]
    stop:
      DEPLOY_DESTROY: [... delete|*-delete|rm|destroy|terminate|rebuild|purge, down]
  - programs: [nomad]
    style: single-dash
    options: address= namespace= purge
    stop:
      DEPLOY_DESTROY: [stop, job stop, volume|namespace delete, var purge]
  - programs: [rclone]
    options: n,dry-run config=
    pass: [--dry-run]
    stop:
      DEPLOY_DESTROY: [purge|delete|deletefile|cleanup, "sync * *:*"]
  - programs: [vault, bao]
    style: single-dash
    options: address= namespace= mount=
    stop:
      DEPLOY_SECRET_DELETE: [delete, kv delete|destroy, kv metadata delete, secrets|auth disable, lease revoke, policy delete]
examples:
  DEPLOY_DESTROY:
    - pulumi destroy --yes -s prod
    - pulumi stack rm prod
    - npx serverless remove --stage prod
    - cdktf destroy
    - heroku apps:destroy -cshop
    - vagrant destroy -f
    - heroku apps:destroy -a shop --confirm shop
    - fly volumes destroy vol_1
    - vercel rm shop --yes
    - netlify sites:delete 1234
    - wrangler r2 bucket delete assets
    - doctl compute droplet delete web-1
    - nomad job stop -purge shop
    - rclone sync . store:assets
  DEPLOY_SECRET_DELETE:
    - vault kv destroy -versions=1 secret/shop
    - vault secrets disable secret/
    - fly secrets unset TOKEN
  pass:
    - pulumi destroy --preview-only
    - rclone purge store:assets -n
    - wrangler kv key delete a --local
    - wrangler kv key get delete
