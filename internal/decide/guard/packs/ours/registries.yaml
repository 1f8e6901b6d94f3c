format: metaharness.rules/1
codes:
  REGISTRY_PUBLISH:
    meaning: a package or image is published to a registry, where others may fetch it at once
    safer: Build or pack it, or use `--dry-run`, and let the user publish it.
  REGISTRY_WITHDRAW:
    meaning: a published package or image is removed, deprecated or retagged, or its owners change
    safer: Say which version is at fault, and ask the user.
tools:
  - programs: [npm, yarn, bun, lerna, changeset, deno, jsr]
    style: git
    options: dry-run w,workspace= F,filter= C,prefix,dir,cwd= registry= tag=
    computed: pass
    pass: [--dry-run !false, "--registry=http://localhost:*|http://127.0.0.1:*"]
    stop:
      REGISTRY_PUBLISH:
        - publish|publis|publi|publ|pub|pu
        - npm|changeset|lerna publish
        - workspace * publish
        - workspace|workspaces ... npm publish
      REGISTRY_WITHDRAW:
        - unpublish|deprecate
        - owner|dist-tag|dist-tags add|rm|remove
        - access set|grant|revoke|public|restricted
  - programs: [pnpm]
    style: git
    options: dry-run F,filter= C,dir= registry= tag=
    computed: pass
    pass: [--dry-run !false, "--registry=http://localhost:*|http://127.0.0.1:*"]
    stop:
      REGISTRY_PUBLISH: [publish, recursive|changeset|lerna publish]
      REGISTRY_WITHDRAW: [unpublish|deprecate, owner|dist-tag add|rm]
  - programs: [cargo]
    options: n,dry-run Z= C= config= undo a,add= r,remove= x,execute
    computed: pass
    pass: [--dry-run|--undo]
    stop:
      REGISTRY_PUBLISH: [publish, +* publish, release --execute, workspaces publish]
      REGISTRY_WITHDRAW: [yank, +* yank, owner --add|--remove]
  - programs: [twine, poetry, uv, hatch, flit, pdm, rye, maturin, conan, anaconda, vsce, ovsx, cabal, stack, luarocks, snapcraft, hf, huggingface-cli]
    options: dry-run C,directory= project= repository-url,publish-url=
    computed: pass
    pass: [--dry-run, "--publish-url=http://localhost:*|http://127.0.0.1:*"]
    stop:
      REGISTRY_PUBLISH: [publish|upload]
      REGISTRY_WITHDRAW: [unpublish]
  - programs: [setup.py]
    options: n,dry-run
    computed: pass
    pass: [--dry-run]
    stop:
      REGISTRY_PUBLISH: [... upload]
  - programs: [rake, lein]
    options: n,dry-run
    computed: pass
    pass: [--dry-run]
    stop:
      REGISTRY_PUBLISH: [release, deploy clojars]
  - programs: [rebar3, ansible-galaxy]
    computed: pass
    stop:
      REGISTRY_PUBLISH: [hex|collection publish]
  - programs: [gem, nuget, dotnet, pod, mix, helm, oras, crane, buildah, choco, buf]
    options: dry-run a,add= r,remove= s,source=
    computed: pass
    pass: [--dry-run, --source=./*|../*|/*, "push ... localhost:*|127.0.0.1:*|oci://localhost:*"]
    stop:
      REGISTRY_PUBLISH: [push, nuget|trunk push, hex.publish]
      REGISTRY_WITHDRAW: [yank|hex.retire, nuget|trunk|manifest delete|deprecate, owner --add|--remove]
  - programs: [dart, flutter]
    options: n,dry-run
    computed: pass
    pass: [--dry-run]
    stop:
      REGISTRY_PUBLISH: [pub publish]
  - programs: [sbt]
    style: single-dash
    computed: pass
    stop:
      REGISTRY_PUBLISH: ["... publish|+publish|*/publish|*publishSigned|ci-release"]
  - programs: [skopeo]
    computed: pass
    pass: ["copy * docker://localhost:*|docker://127.0.0.1:*"]
    stop:
      REGISTRY_PUBLISH: ["copy * docker://*"]
  - programs: [crane]
    computed: pass
    pass: ["copy|cp * localhost:*|127.0.0.1:*"]
    stop:
      REGISTRY_PUBLISH: [copy|cp|tag]
  - programs: [crane, skopeo, nuget]
    stop:
      REGISTRY_WITHDRAW: [delete]
  - programs: [mvn, mvnw]
    style: single-dash
    options: f,file= pl,projects= P,activate-profiles= s,settings= DdryRun
    computed: pass
    pass: [-DdryRun]
    stop:
      REGISTRY_PUBLISH: ["... deploy|deploy:*|release:perform|nexus-staging:release|jib:build"]
  - programs: [gradle, gradlew]
    options: m,dry-run x,exclude-task= p,project-dir= task= tests= P= D=
    computed: pass
    pass: [--dry-run]
    stop:
      REGISTRY_PUBLISH:
        - "... publish|*:publish|publishPlugins|*publish*Central|*publishToSonatype|*ReleaseRepository|jib|*:jib"
        - "... *publish*Repository !*LocalRepository"
  - programs: [docker, podman, nerdctl]
    options: H,host= c,context= config= f,file= t,tag= o,output= push dry-run
    computed: pass
    pass:
      - --dry-run
      - push localhost:*|127.0.0.1:*|*.localhost:*|*.localhost/*
      - build|buildx --tag=localhost:*|127.0.0.1:*|*.localhost:*|*.localhost/*
    stop:
      REGISTRY_PUBLISH:
        - push
        - image|manifest|compose push
        - build|buildx|compose --push
        - build|buildx --output=*push=true*|type=registry*
        - buildx imagetools create
  - programs: [goreleaser]
    options: snapshot skip= f,config=
    computed: pass
    pass: [--snapshot, --skip=*publish*]
    stop:
      REGISTRY_PUBLISH: [release|publish]
  - programs: [semantic-release, release-it, np]
    options: d,preview,dry-run v,version release-version changelog
    pass: [--dry-run|--version|--release-version|--changelog, changelog|generate-config]
    stop:
      REGISTRY_PUBLISH: ["..."]
examples:
  REGISTRY_PUBLISH:
    - npx semantic-release
    - npm publish --access public
    - npm publish --dry-run false
    - npm publish --dry-run=false
    - pnpm -r --filter web publish
    - yarn npm publish
    - npx lerna publish from-package
    - cargo +stable publish -p shop
    - python -m twine upload dist/*
    - uv publish
    - python3 setup.py sdist bdist_wheel upload
    - bundle exec rake release
    - skopeo copy docker-archive:web.tar docker://example.com/shop:1
    - docker compose build --push
    - gem push shop-1.0.gem
    - dotnet nuget push shop.nupkg -n
    - nuget push shop.nupkg -ApiKey "$KEY" -NonInteractive
    - pnpm -w publish
    - npm -w web publish
    - dart pub publish -f
    - sbt -mem 2048 clean publish
    - ./mvnw -B clean deploy
    - ./gradlew build :core:publish
    - docker push shop/web:1
    - docker buildx build --push -t shop/web .
    - helm push shop.tgz oci://example.com/charts
    - goreleaser release --clean
  REGISTRY_WITHDRAW:
    - npm unpublish shop@1.0.0
    - npm deprecate shop@1 'use 2'
    - cargo yank --version 1.0.0
    - gem yank shop -v 1.0.0
    - skopeo delete docker://example.com/shop:1
  pass:
    - npm publish --dry-run
    - npm install publish
    - npm publish --registry http://localhost:4873
    - dotnet nuget push shop.nupkg --source ./feed
    - docker buildx build --push -t localhost:5000/web .
    - python3 setup.py sdist
    - rake test
    - skopeo copy docker://example.com/shop:1 oci:shop
    - ./gradlew publishWebPublicationToMavenLocalRepository
    - npx release-it --dry-run
    - yarn "$SCRIPT"
    - cargo publish -n
    - dotnet publish -c Release
    - ./gradlew publishToMavenLocal
    - ./gradlew build -x publish
    - docker push localhost:5000/web
    - goreleaser release --snapshot
