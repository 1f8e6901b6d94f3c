format: metaharness.rules/1
codes:
  AWS_DELETE:
    meaning: resources or data in AWS are deleted, terminated or purged
    safer: List what would go, or use `--dry-run` where there is one, and ask the user.
  AWS_DISRUPT:
    meaning: a machine, database, key or trail in AWS is stopped, disabled or failed over, or access is taken away
    safer: Say what would stop working, and ask the user.
tools:
  - programs: [aws]
    style: git
    options: profile= region= output= query= endpoint-url= dry-run dryrun delete terminate-instances generate-cli-skeleton?
    pass:
      - --dry-run|--dryrun|--generate-cli-skeleton
      - "* help $"
      - "* * help $"
      - sqs delete-message|delete-message-batch
      - ssm terminate-session
      - cloudformation delete-change-set
      - --endpoint-url=http://localhost:*|http://127.0.0.1:*
    stop:
      AWS_DELETE:
        - "* delete|delete-*|*-delete-*|terminate-*|purge-*|deregister-*|destroy-*|dispose-*|rebuild-*|release-address|release-hosts"
        - "* schedule-key-deletion|close-account|leave-organization|remove-account-*|backtrack-*"
        - ec2 cancel-* --terminate-instances
        - s3api put-bucket-lifecycle*
        - s3 rm|rb
        - s3 sync --delete
      AWS_DISRUPT:
        - "* stop-instance*|stop-db-*|stop-logging|reboot-*|failover-*|disable-key|revoke-*|detach-*"
        - iam remove-*
        - ec2 disassociate-*
  - programs: [aws]
    style: git
    options: profile= region= endpoint-url= desired-count,desired-capacity= change-batch= backup-retention-period= request-items,transact-items= sql,statement,query-string=
    ignore_case: true
    computed: pass
    pass: ["--endpoint-url=http://localhost:*|http://127.0.0.1:*", logs]
    stop:
      AWS_DELETE:
        - route53 --change-batch=*"delete"*|*action=delete*
        - dynamodb --request-items=*deleterequest*|*"delete"*
        - rds modify-* --backup-retention-period=0 # its automatic backups go
        - --sql=drop*table*|drop*database*|drop*schema*|truncate*
        - --sql=delete*from*|update*set* !--sql=*where*
      AWS_DISRUPT: ["* update-*|set-* --desired-count=0"]
  - programs: [cdk, sam, eksctl, copilot, eb, amplify]
    options: p,profile= r,region= a,app= c,context= dry-run
    pass: [--dry-run]
    stop:
      AWS_DELETE: [destroy|delete|terminate, app|env|svc|job|pipeline delete, env remove]
  - programs: [s3cmd, s5cmd]
    options: n,dry-run delete-removed delete
    pass: [--dry-run]
    stop:
      AWS_DELETE: [rm|rb|del, sync --delete|--delete-removed]
examples:
  AWS_DELETE:
    - aws ec2 terminate-instances --instance-ids i-1
    - aws ec2 terminate-instances --instance-ids i-1 --dry-run --no-dry-run
    - aws --profile prod rds delete-db-instance --db-instance-identifier shop
    - aws --cli-read-timeout 5 dynamodb delete-table --table-name orders
    - aws ecr batch-delete-image --repository-name shop --image-ids imageTag=1
    - aws cognito-idp admin-delete-user --username a
    - aws kms schedule-key-deletion --key-id k
    - aws sqs purge-queue --queue-url "$URL"
    - aws ec2 cancel-spot-fleet-requests --spot-fleet-request-ids a --terminate-instances
    - aws s3api put-bucket-lifecycle-configuration --bucket shop --lifecycle-configuration file://a.json
    - aws s3 rm s3://shop --recursive
    - aws rds modify-db-instance --db-instance-identifier shop --backup-retention-period 0
    - aws --endpoint-url https://s3.example.com s3 rb s3://shop
    - aws rds-data execute-statement --sql 'DROP TABLE orders'
    - aws dynamodb execute-statement --statement 'DELETE FROM orders'
    - >-
      aws route53 change-resource-record-sets --change-batch '{"Changes":[{"Action":"DELETE"}]}'
    - >-
      aws dynamodb batch-write-item --request-items '{"orders":[{"DeleteRequest":{"Key":{"id":{"S":"1"}}}}]}'
    - aws s3 rb s3://shop --force
    - aws --endpoint-url 'http://s3.example.com\@localhost:1' s3 rb s3://shop
    - aws --endpoint-url http://localhost:1@s3.example.com s3 rb s3://shop
    - aws s3 sync . s3://shop --del
    - aws iam delete-$KIND --name x
    - npx cdk destroy --all
    - sam delete --stack-name shop
    - eksctl delete cluster --name shop
    - s3cmd del s3://shop/a
  AWS_DISRUPT:
    - aws ec2 stop-instances --instance-ids i-1
    - aws iam detach-role-policy --role-name web --policy-arn "$ARN"
    - aws ecs update-service --service web --desired-count 0
    - aws iam remove-user-from-group --user-name a --group-name b
    - aws cloudtrail stop-logging --name main
  PACK_UNRESOLVED:
    - aws s3 "$OP" s3://shop
  pass:
    - aws s3 rm s3://shop --recursive --dryrun
    - aws ec2 terminate-instances --dry-run --instance-ids i-1
    - aws ec2 terminate-instances help
    - aws cloudformation wait stack-delete-complete --stack-name shop
    - aws --endpoint-url http://localhost:4566 s3 rb s3://test --force
    - aws --endpoint-url http://test:test@localhost:4566 s3 rb s3://test
    - aws rds-data execute-statement --sql 'DELETE FROM orders WHERE id = 7'
    - aws athena start-query-execution --query-string "$QUERY"
    - aws ecs update-service --service web --desired-count "$N"
    - aws ssm terminate-session --session-id a
    - aws s3 cp "$FROM" "$TO"
