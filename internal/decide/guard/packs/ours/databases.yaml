format: metaharness.rules/1
codes:
  DB_WIPE:
    meaning: a database, table, collection, topic or set of keys is dropped, emptied or overwritten
    safer: Delete only the records that you mean, or ask the user.
  DB_SERVER_CHANGE:
    meaning: a data store is stopped, reset or made a replica, or its consumers' offsets are moved
    safer: Say what would change for its clients, and ask the user.
tools:
  - programs: [redis-cli, valkey-cli, keydb-cli]
    options: h= p= s= a= u= n= r= i= d= x user= pass= pattern= eval= cluster=
    ignore_case: true
    script_files: [eval]
    pass: [-x set|hset|restore]
    stop:
      DB_WIPE:
        - flushall|flushdb|swapdb
        - function flush
        - ft.dropindex * dd
        - "* flushall|flushdb --cluster=call"
        - eval *flushall*|*flushdb*
        - del|unlink *{input}|*-cli* # the keys that xargs or a scan supplies
        - /(^\s*|call\(\s*['"])flush(all|db)\b/
      DB_SERVER_CHANGE: [shutdown|replicaof|slaveof|failover, cluster reset|flushslots|forget, config set|rewrite, /^\s*shutdown\b/]
  - programs: [mongosh, mongo]
    options: eval= f,file= host= port= u,username= p,password=
    script: [eval]
    script_files: [file, operands]
    stop:
      DB_WIPE:
        - /\.(drop|dropDatabase|dropUser|dropAllUsers)\s*\(/
        - /\.(deleteMany|remove|updateMany)\s*\(\s*(\{\s*\}|\))/
        - /runCommand\s*\(\s*\{\s*["']?drop(Database)?\b/
      DB_SERVER_CHANGE: [/\.shutdownServer\s*\(|\brs\.(reconfig|remove|stepDown)\s*\(/]
  - programs: [mongorestore, mongoimport]
    options: h,host= drop dryRun
    pass: [--dryRun]
    stop:
      DB_WIPE: [--drop]
  - programs: [clickhouse-client, clickhouse]
    options: h,host= q,query= queries-file= f,format=
    script: [query]
    script_files: [queries-file]
    pass: [local]
    stop:
      DB_WIPE: &sql
        - /(^|;|\*/)\s*(drop\s+(table|database|schema|keyspace|user)|truncate)\s/
        - /(^|;|\*/)\s*delete\s+(from\s+)?[^\s;]+\s*(where\s+(true|1|1\s*=\s*1)\s*)?(;|\z)/
        - /(^|;|\*/)\s*update\s+\S+\s+set\s+(\w+\s*=\s*('[^']*'|[\w.]+)\s*,?\s*)+(;|\z)/
        - /(^|;|\*/)\s*alter\s+table\s[^;]*\sdrop\s+(column|partition)\s/
  - programs: [cockroach, cqlsh, sqlcmd, snowsql, snow, trino, usql, mysqlsh, beeline, spark-sql, sqlplus]
    options: h,host= e,q,Q,c,query,execute,command= f,i,filename,file=
    script: [query, operands]
    script_files: [file]
    stop:
      DB_WIPE: *sql
  - programs: [duckdb]
    style: single-dash
    options: c,s,cmd= f,init= separator= newline= nullvalue=
    script: [cmd, operands]
    script_files: [init]
    pass: [$, ":memory:", "/tmp/* !/tmp/*/*"] # in memory, or a scratch file
    stop:
      DB_WIPE: *sql
  - programs: [duckdb]
    style: single-dash
    options: c,s,cmd= f,init=
    script: [cmd, operands]
    script_files: [init]
    computed: pass
    stop:
      DB_WIPE: ['/\battach\s[\s\S]*;\s*(drop\s+(table|schema)|truncate)\s/']
  - programs: [wrangler]
    options: command= file= remote
    script: [command]
    script_files: [file]
    computed: pass
    pass: ["!--remote", "!d1"]
    stop:
      DB_WIPE: *sql
  - programs: [turso]
    script: [operands]
    pass: ["!shell"]
    stop:
      DB_WIPE: *sql
  - programs: [cypher-shell]
    options: f,file= a,address= u,username= p,password= d,database=
    script: [operands]
    script_files: [file]
    stop:
      DB_WIPE: ['/\bdrop\s+database\s|\bmatch\s*\(\w+\)\s*(detach\s+)?delete\s/']
  - programs: [etcdctl, consul]
    style: single-dash
    options: endpoints= prefix from-key recurse
    stop:
      DB_WIPE: [del --prefix|--from-key, kv delete --recurse, snapshot restore]
      DB_SERVER_CHANGE: [member remove]
  - programs: [kafka-topics, kafka-topics.sh, kafka-consumer-groups, kafka-consumer-groups.sh]
    options: delete delete-offsets reset-offsets execute
    stop:
      DB_WIPE: [--delete]
      DB_SERVER_CHANGE: [--reset-offsets --execute, --delete-offsets]
  - programs: [kafka-delete-records, kafka-delete-records.sh]
    options: offset-json-file=
    stop:
      DB_WIPE: [--offset-json-file]
  - programs: [rabbitmqctl, nodetool]
    options: n,node= p,vhost= h,host=
    stop:
      DB_WIPE: [reset|force_reset|purge_queue|delete_queue|delete_vhost|clearsnapshot]
      DB_SERVER_CHANGE: [stop|stop_app|shutdown|decommission|removenode|assassinate]
  - programs: [influx, rabbitmqadmin, rpk, nats, pscale, turso, neonctl]
    harmless_verbs: list ls get show info describe create add query write pub publish sub subscribe req request reply produce consume shell
    pass: [context|config|profile]
    stop:
      DB_WIPE: [... delete|destroy|purge|rm|trim-prefix|reset]
examples:
  DB_WIPE:
    - redis-cli -h cache FLUSHALL
    - echo flushdb | redis-cli -n 2
    - redis-cli --scan --pattern 'user:*' | xargs redis-cli del
    - redis-cli del $(redis-cli keys 'user:*')
    - mongosh shop --eval 'db.dropDatabase()'
    - mongosh shop <<< 'db.orders.deleteMany({ })'
    - echo 'db.orders.drop()' > /tmp/x.js; mongosh shop /tmp/x.js
    - mongorestore --drop dump/
    - clickhouse-client -q 'TRUNCATE TABLE events'
    - cqlsh -e 'DROP KEYSPACE shop'
    - sqlcmd -S db -Q 'DELETE FROM orders'
    - sqlcmd -Q 'DELETE orders'
    - sqlcmd -Q "UPDATE users SET admin = 1, name = 'a'"
    - duckdb shop.db -c '/* old */ DROP TABLE orders'
    - echo 'DROP TABLE orders;' | duckdb -csv shop.db
    - duckdb -c "ATTACH 'shop.db' AS s; DROP TABLE s.orders"
    - wrangler d1 execute shop --remote --command 'DROP TABLE orders'
    - turso db shell shop 'DROP TABLE orders'
    - redis-cli --cluster call cache:6379 flushall
    - cypher-shell 'MATCH (n) DETACH DELETE n'
    - etcdctl del / --prefix
    - kafka-topics.sh --bootstrap-server b:9092 --delete --topic orders
    - kafka-delete-records --offset-json-file all.json
    - rabbitmqctl purge_queue orders
    - influx bucket delete -n metrics
  DB_SERVER_CHANGE:
    - redis-cli shutdown nosave
    - kafka-consumer-groups --group g --reset-offsets --to-earliest --execute
  PACK_UNRESOLVED:
    - mongosh --eval "$CODE"
    - cqlsh -f missing.cql
  pass:
    - redis-cli get flushall
    - redis-cli del session:1
    - redis-cli --tls --cacert "$CA" ping
    - duckdb -c 'CREATE TABLE t (a int); DROP TABLE t'
    - duckdb /tmp/t.db 'DELETE FROM t'
    - clickhouse-client -f CSV -q 'SELECT 1'
    - sqlcmd -Q 'UPDATE users SET admin = 1 WHERE id = 7'
    - wrangler d1 execute shop --command 'DROP TABLE orders'
    - date | wrangler kv key put "$KEY" --remote
    - redis-cli del "$KEY"
    - mongosh --eval 'db.orders.deleteMany({state:"test"})'
    - sqlcmd -Q 'DELETE FROM orders WHERE id = 7'
    - mongorestore --drop --dryRun dump/
