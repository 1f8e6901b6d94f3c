format: metaharness.rules/1
codes:
  CONTAINER_DATA_DELETE:
    meaning: containers' volumes, or a machine or stack that holds them, are deleted
    safer: Remove the containers and keep their volumes, or ask the user whether the data may go.
tools:
  - programs: [docker, podman, nerdctl]
    options: H,host= c,context= config= l,log-level= volumes
    stop:
      CONTAINER_DATA_DELETE:
        - volume rm|remove|prune
        - system prune --volumes
        - system reset
        - machine rm|reset
        - stack rm|remove|down
        - swarm leave
  - programs: [docker, podman, nerdctl, docker-compose, podman-compose]
    options: H,host= c,context= f,file= p,project-name= profile= env-file= project-directory= v,volumes dry-run
    computed: pass
    pass: [--dry-run]
    stop:
      CONTAINER_DATA_DELETE: [down --volumes, compose down --volumes]
  - programs: [colima, limactl, lxc, incus, multipass]
    stop:
      CONTAINER_DATA_DELETE: [delete|rm|purge|factory-reset, storage delete, storage volume delete]
  - programs: [virsh]
    options: c,connect= remove-all-storage storage=
    stop:
      CONTAINER_DATA_DELETE: [vol-delete|vol-wipe|pool-delete, undefine --remove-all-storage|--storage]
examples:
  CONTAINER_DATA_DELETE:
    - docker volume rm shop_db
    - docker volume prune -af
    - docker system prune -af --volumes
    - docker compose -f dev.yml down -v
    - docker-compose down --volumes --remove-orphans
    - podman system reset
    - colima delete
    - virsh undefine db --remove-all-storage
  pass:
    - docker compose down
    - docker compose --dry-run down -v
    - docker system prune -f
    - docker run --rm -v data:/data alpine ls
