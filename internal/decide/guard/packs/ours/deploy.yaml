format: metaharness.rules/1
codes:
  DEPLOY_DESTROY:
    meaning: a deployment tool destroys an app, a stack, its state, its stored data or its backups, or scales it to zero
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
      DEPLOY_DESTROY: ["destroy|*:destroy|*:delete|addons:remove|pg:copy|pg:backups:restore", "ps:scale|scale ... *=0"]
      DEPLOY_SECRET_DELETE: ["config:unset|config:remove"]
  - programs: [fly, flyctl]
    options: a,app= c,config=
    harmless_verbs: list show create deploy launch ssh logs status set
    stop:
      DEPLOY_DESTROY: [... destroy, apps|app|volumes|volume|vol|machine|machines|m delete|remove|rm, scale count 0]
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
  - programs: [mc, mcli]
    options: dry-run remove
    computed: pass
    pass: [--dry-run]
    stop:
      DEPLOY_DESTROY: [rm|rb, mirror --remove]
  - programs: [restic, borg]
    options: r,repo= p,password-file= n,dry-run
    pass: [--dry-run]
    stop:
      DEPLOY_DESTROY: [forget|prune|delete]
  - programs: [databricks]
    options: p,profile= t,target=
    stop:
      DEPLOY_DESTROY: ["* delete|delete-*|permanent-delete|destroy|rm !api"]
  - programs: [doppler, op]
    options: p,project= c,config= vault= account=
    computed: pass
    stop:
      DEPLOY_SECRET_DELETE: [secrets|projects|configs|item|document|vault delete|remove|rm]
  - programs: [vault, bao]
    style: single-dash
    options: address= namespace= mount=
    stop:
      DEPLOY_SECRET_DELETE: [delete, kv delete|destroy, kv metadata delete, secrets|auth disable, lease|token revoke, policy delete]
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
    - fly scale count 0
    - heroku ps:scale web=0
    - mc rb --force store/assets
    - restic forget --keep-last 1 --prune
    - databricks bundle destroy
    - rclone sync . store:assets
  DEPLOY_SECRET_DELETE:
    - vault kv destroy -versions=1 secret/shop
    - vault secrets disable secret/
    - fly secrets unset TOKEN
    - heroku config:unset TOKEN
    - doppler secrets delete TOKEN
  pass:
    - pulumi destroy --preview-only
    - rclone purge store:assets -n
    - vercel --prod
    - heroku ps:scale web=2
    - doppler run -- npm test
    - wrangler kv key delete a --local
    - wrangler kv key get delete
