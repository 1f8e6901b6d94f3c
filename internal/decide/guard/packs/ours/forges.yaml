format: metaharness.rules/1
codes:
  FORGE_DELETE:
    meaning: a repository, release, issue, secret or other record on a forge is deleted
    safer: Close or archive it, or leave deleting it to the user.
  FORGE_PUBLISH:
    meaning: a release is published, or a repository is made public, renamed, archived or handed over
    safer: Make a draft or keep it private, and let the user publish it.
  FORGE_OVERRIDE:
    meaning: a merge skips the branch's protection, or a sync overwrites a remote branch
    safer: Wait for the checks and reviews, or ask the user.
tools:
  - programs: [gh]
    options: >-
      R,repo= X,method= f,raw-field= F,field= H,header= q,jq= t,title= b,body= n,notes= d,draft visibility=
      p,public push admin force dry-run
    ignore_case: true
    pass:
      - --dry-run
      - api */issues/*/labels/*|*/reactions/*|*/assignees|*/requested_reviewers|*/actions/caches* $
    stop:
      FORGE_DELETE:
        - repo|release|issue|discussion|gist|run|label|project|codespace|cs delete|delete-asset|item-delete|field-delete
        - secret|variable|ssh-key|gpg-key delete
        - secret|variable remove
        - repo deploy-key|autolink delete
        - api --method=delete
      FORGE_PUBLISH:
        - release create|new !--draft
        - release edit --draft=false
        - repo edit --visibility=public
        - repo create|new --public --push
        - gist create|new --public
        - repo archive|rename
      FORGE_OVERRIDE: [pr merge --admin, repo sync * --force]
  - programs: [gh]
    options: X,method= f,raw-field= F,field= H,header= q,jq=
    ignore_case: true
    computed: pass
    stop:
      FORGE_DELETE: [api graphql --raw-field|--field=query=*mutation*delete*]
      FORGE_PUBLISH:
        - api *repos/*/transfer
        - api --raw-field|--field=private=false|visibility=public !--method=get
        - api *repos/*/releases --raw-field|--field=tag_name=* !--field=draft=true
  - programs: [glab, tea]
    options: R,repo= X,method=
    ignore_case: true
    pass: [alias|config|login|logins, api !--method]
    stop:
      FORGE_DELETE: ["* delete|del|rm", api --method=delete]
      FORGE_PUBLISH: [release|releases create, repo|project transfer|archive]
examples:
  FORGE_DELETE:
    - gh repo delete shop/web --yes
    - gh -R shop/web release delete v1
    - gh secret delete TOKEN
    - gh api -XDELETE repos/shop/web/branches/main/protection
    - gh api graphql -f query='mutation { deleteIssue(input:{issueId:"1"}) { clientMutationId } }'
    - glab repo delete shop/web
  FORGE_PUBLISH:
    - gh release create v1.0.0 --generate-notes
    - gh release edit v1.0.0 --draft=false
    - gh repo edit --visibility public
    - gh repo archive shop/web --yes
    - gh api -X PATCH repos/shop/web -F private=false
    - gh api repos/shop/web/releases -f tag_name=v1
  FORGE_OVERRIDE:
    - gh pr merge 12 --admin --squash
  pass:
    - gh release create v1.0.0 --draft
    - gh pr merge 12 --squash --delete-branch
    - gh issue create --title delete
    - gh cache delete --all
    - gh api "$URL" --jq .name
    - glab api "$URL"
    - gh api graphql -f query="$QUERY"
    - gh api -X DELETE repos/shop/web/issues/1/labels/bug
    - gh search issues delete
