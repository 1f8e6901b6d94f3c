package options

// ofLauncher is Of for the programs that run a command or a script.
func ofLauncher(program string) Spec {
	switch program {
	case "sudo":
		return Getopt("u,user= g,group= h,host= p,prompt= C,close-from= r,role= t,type= T,command-timeout= " +
			"U,other-user= R,chroot= D,chdir= s,shell i,login l,list e,edit v,validate V,version")
	case "doas", "pkexec", "run0":
		return Getopt("u,user= C=")
	case "env":
		return Getopt("u,unset= a,argv0= P= C,chdir= S,split-string=")
	case "timeout", "gtimeout":
		return Getopt("s,signal= k,kill-after=")
	case "nice":
		return Getopt("n,adjustment=")
	case "ionice":
		return Getopt("c,class= n,classdata= p,pid=")
	case "taskset", "chrt":
		return Getopt("p,pid")
	case "time":
		return Getopt("f,format= o,output=")
	case "stdbuf":
		return Getopt("i,input= o,output= e,error=")
	case "strace":
		return Getopt("e= o,output= p,attach= s,string-limit= u,user= E,env= P,trace-path=")
	case "ltrace", "valgrind":
		return Getopt("e= o,output= p= s= u=")
	case "nsenter":
		return Getopt("t,target=")
	case "systemd-run":
		return Getopt("u,unit= p,property=")
	case "xvfb-run":
		return Getopt("s,server-args=")
	case "sshpass":
		return Getopt("p= f= d= P=")
	case "watch":
		return Getopt("n,interval= q,equexit= x,exec")
	case "flock":
		return Getopt("w,wait,timeout= E,conflict-exit-code= c,command=")
	case "su", "runuser":
		return Getopt("c,session-command,command= u,user= s,shell= g,group= G,supp-group=")
	case "script":
		return Getopt("c,command=")
	case "xargs":
		return Getopt("a,arg-file= d,delimiter= E= I= J= i,replace? L= n,max-args= P,max-procs= s,max-chars= 0,null")
	case "parallel":
		return Getopt("j,jobs= n,max-args= N= P,max-procs= S,sshlogin= delay= timeout= joblog= colsep= halt= results=")
	case "npm", "npx", "pnpx", "bunx":
		return Getopt("p,package= prefix= registry= w,workspace= c,call=")
	case "pnpm", "yarn", "bun":
		return Exact("p,package= F,filter= C,cwd,dir=")
	case "uv", "uvx":
		return Exact("from= with= with-requirements= p,python= project= package= extra= group= env-file= directory=")
	case "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx":
		return Getopt("spec= e,environment= C,directory=")
	case "conda", "mamba", "micromamba":
		return Getopt("n,name= p,prefix= cwd=")
	case "dotenv", "dotenvx", "dotenv-cli":
		return Exact("e= f,env-file= v=")
	case "metaharness":
		return Exact("h,help resource= policy= wait=")
	case "nix":
		return Exact("c,command=$")
	case "nix-shell":
		return Exact("command,run=")
	case "go run":
		return SingleDash("C= tags= ldflags= gcflags= mod= modfile= exec=").Leading()
	case "ssh":
		return Getopt("b= B= c= D= E= e= F= I= i= J= L= l= m= O= o= p= Q= R= S= W= w=").Leading()
	case "docker":
		return Exact("H,host= c,context= config= l,log-level= f,file= p,project-name= profile= env-file= " +
			"project-directory=").Leading()
	case "docker run":
		spec := Exact("a= c= e,env= h= l= m= p= u= v= w= entrypoint= rm interactive tty detach privileged init " +
			"read-only publish-all no-deps no-TTY no-tty service-ports build quiet remove-orphans use-aliases " +
			"no-healthcheck oom-kill-disable sig-proxy quiet-pull").Leading()
		spec.UnlistedTakeValues = true
		return spec
	case "kubectl", "oc":
		return Exact("n,namespace= c,container= context= kubeconfig= cluster= user= as= f,filename= image= env= " +
			"restart=")
	case "python", "pypy":
		return Exact("c=$ m=$ W= X= V,version")
	case "node":
		return Exact("e,eval= p,print= r,require= v,version")
	case "perl", "ruby", "lua":
		return Getopt("e= E= I= M= r= i? n p v,V,version")
	case "php":
		return Exact("r= d= v,version")
	case "deno":
		return Exact("c,config= import-map= cert= location= seed= n,name= root= L,log-level=")
	}
	return Getopt("")
}
