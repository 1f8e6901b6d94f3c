format: metaharness.rules/1
codes:
  API_DELETE:
    meaning: a DELETE request goes to the API of a cloud, a host or a forge
    safer: Fetch the resource to show what would go, and ask the user.
tools:
  - programs: [curl, wget]
    options: X,request,method= H,header= d,data= u,user= o,output=
    ignore_case: true
    computed: pass
    stop:
      API_DELETE:
        - ... https://*.amazonaws.com/*|https://*.googleapis.com/*|https://management.azure.com/*|https://*.core.windows.net/* --method=delete
        - ... https://api.github.com/*|https://gitlab.com/api/*|https://api.bitbucket.org/* --method=delete
        - ... https://api.cloudflare.com/*|https://api.digitalocean.com/*|https://api.hetzner.cloud/*|https://api.linode.com/* --method=delete
        - ... https://api.heroku.com/*|https://api.vercel.com/*|https://api.netlify.com/*|https://api.machines.dev/* --method=delete
examples:
  API_DELETE:
    - 'curl -sS -X DELETE -H "Authorization: Bearer $TOKEN" https://api.github.com/repos/shop/web'
    - curl -XDELETE "https://storage.googleapis.com/storage/v1/b/$BUCKET"
    - curl -X DELETE "https://me:$TOKEN@api.github.com/repos/shop/web"
    - wget --method=DELETE https://api.heroku.com/apps/shop
  pass:
    - curl https://api.github.com/repos/shop/web
    - curl -X DELETE http://localhost:3000/todos/1
    - curl -X DELETE "$BASE/todos/1"
