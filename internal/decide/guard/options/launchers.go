package options

// ofLauncher is Of for the programs that run a command or a script.
func ofLauncher(program string) Spec {
	switch program {
	case "sh", "set":
		return Spec{Style: ShellStyle, Options: "c e n s o= O= version help rcfile= init-file="}.Leading()
	case "sudo":
		return Getopt("u,user= g,group= h,host= p,prompt= C,close-from= r,role= t,type= T,command-timeout= " +
			"U,other-user= R,chroot= D,chdir= s,shell i,login l,list e,edit v,validate V,version a,auth-type= " +
			"c,login-class=")
	case "doas", "pkexec", "run0":
		return Getopt("u,user= C= a= g,group= D,chdir= setenv= unit= property= description= slice= nice= machine=")
	case "env":
		return Getopt("i,ignore-environment u,unset= a,argv0= P= C,chdir= S,split-string=$")
	case "timeout", "gtimeout":
		return Getopt("s,signal= k,kill-after=")
	case "nice":
		return Getopt("n,adjustment=")
	case "ionice":
		return Getopt("c,class= n,classdata= p,pid= P,pgid= u,uid=")
	case "taskset", "chrt":
		return Getopt("p,pid T,sched-runtime= P,sched-period= D,sched-deadline=")
	case "chroot":
		return Getopt("groups= userspec=")
	case "time":
		return Getopt("f,format= o,output=")
	case "stdbuf":
		return Getopt("i,input= o,output= e,error=")
	case "strace":
		return Getopt("e= o,output= p,attach= s,string-limit= u,user= E,env= P,trace-path= a,columns= b,detach-on= " +
			"I,interruptible= O,summary-syscall-overhead= S,summary-sort-by= U,summary-columns= " +
			"X,const-print-style= trace= trace-fds= signal= status= abbrev= verbose= raw= read= write= kvm= " +
			"inject= fault= decode-pids= argv0= syscall-limit= C,summary")
	case "ltrace", "valgrind":
		return Getopt("e= o,output= p= s= u= a,align= A= D,debug= F,config= l,library= n,indent= w,where= x=")
	case "unshare":
		return Getopt("w,wd= R,root= S,setuid= G,setgid= map-user= map-users= map-group= map-groups= propagation= " +
			"setgroups= monotonic= boottime= l,load-interp=")
	case "nsenter":
		return Getopt("t,target= S,setuid= G,setgid= W,wdns= m,mount? u,uts? i,ipc? n,net? p,pid? C,cgroup? U,user? " +
			"T,time? r,root? w,wd?")
	case "systemd-run":
		return Getopt("u,unit= p,property= E,setenv= H,host= M,machine= description= slice= service-type= uid= gid= " +
			"nice= working-directory= path-property= socket-property= timer-property= on-active= on-boot= " +
			"on-startup= on-unit-active= on-unit-inactive= on-calendar=")
	case "xvfb-run":
		return Getopt("s,server-args= e,error-file= f,auth-file= n,server-num= p,xauth-protocol= w,wait=")
	case "fakeroot":
		return Getopt("l,lib= f,faked= i= s= b,fd-base=")
	case "caffeinate":
		return Getopt("t= w=")
	case "proxychains":
		return Getopt("f=")
	case "torsocks":
		return Getopt("u,user= p,pass= a,address= P,port=")
	case "sshpass":
		return Getopt("p= f= d= P=")
	case "watch":
		return Getopt("n,interval= q,equexit= x,exec d,differences?")
	case "flock":
		return Getopt("w,wait,timeout= E,conflict-exit-code= c,command=")
	case "su", "runuser":
		return Getopt("c,session-command,command= u,user= s,shell= g,group= G,supp-group= w,whitelist-environment=")
	case "script":
		return Getopt("c,command= I,log-in= O,log-out= B,log-io= T,log-timing= t,timing? m,logging-format= E,echo= " +
			"o,output-limit=")
	case "xargs":
		return Getopt("a,arg-file= d,delimiter= E= I= J= i,replace? L= n,max-args= P,max-procs= s,max-chars= 0,null " +
			"e,eof? l,max-lines? process-slot-var= R= S=")
	case "parallel":
		return Getopt("j,jobs= n,max-args= N= P,max-procs= S,sshlogin= delay= timeout= joblog= colsep= halt= results= " +
			"a,arg-file= d,delimiter= I= L= retries= tmpdir= workdir= env= load= memfree= tag tagstring=")
	case "npm", "npx", "pnpx", "bunx":
		return Getopt("p,package= prefix= registry= w,workspace= c,call= cache= userconfig= loglevel=")
	case "pnpm", "yarn", "bun":
		return Exact("p,package= F,filter= C,cwd,dir=")
	case "uv", "uvx":
		return Exact("from= with= with-requirements= p,python= project= package= extra= group= env-file= directory= " +
			"with-editable= index= default-index= index-url= only-group= no-group= cache-dir= config-file= " +
			"color=")
	case "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "pipx":
		return Getopt("spec= e,environment= C,directory= P,project= python= manifest-path=")
	case "conda", "mamba", "micromamba":
		return Getopt("n,name= p,prefix= cwd= r,root-prefix=")
	case "dotenv", "dotenvx", "dotenv-cli":
		return Exact("e= f,env-file= v=")
	case "env-cmd":
		return Exact("f,file= e,environments= r,rc-file=")
	case "railway":
		return Exact("s,service= e,environment=")
	case "make":
		return Getopt("C,directory= f,makefile,file= n,just-print,recon,dry-run q,question t,touch B,always-make h,help " +
			"v,version I,include-dir= o,old-file= W,what-if= E,eval= j,jobs? l,load-average? O,output-sync?")
	case "nix":
		return Exact("c,command=$")
	case "nix-shell":
		return Exact("command,run=")
	case "go run":
		return SingleDash("C= tags= ldflags= gcflags= mod= modfile= exec= asmflags= buildmode= compiler= overlay= p= pgo= " +
			"pkgdir= toolexec= covermode= coverpkg=").Leading()
	case "ssh":
		return Getopt("b= B= c= D= E= e= F= I= i= J= L= l= m= O= o= p= Q= R= S= W= w= P=").Leading()
	case "docker":
		return Exact("H,host= c,context= config= l,log-level= f,file= p,project-name= profile= env-file= " +
			"project-directory= tlscacert= tlscert= tlskey= ansi= parallel= progress= url= connection= root= " +
			"runtime=").Leading()
	case "docker run":
		spec := Exact("a= c= e,env= h= l= m= p= u= v= w= entrypoint= rm interactive tty detach privileged init " +
			"read-only publish-all no-deps no-TTY no-tty service-ports build quiet remove-orphans use-aliases " +
			"no-healthcheck oom-kill-disable sig-proxy quiet-pull").Leading()
		spec.UnlistedTakeValues = true
		return spec
	case "kubectl", "oc":
		return Exact("n,namespace= c,container= context= kubeconfig= cluster= user= as= f,filename= image= env= " +
			"restart= s,server= token= as-group= request-timeout= pod-running-timeout= v= l,labels= port= " +
			"overrides=")
	case "python", "pypy":
		return Exact("c=$ m=$ W= X= V,version check-hash-based-pycs=")
	case "node":
		return Exact("e,eval= p,print= r,require= v,version")
	case "perl", "ruby", "lua":
		return Getopt("e= E= I= M= r= i? n p v,V,version")
	case "php":
		return Exact("r= d,define= c,php-ini= v,version")
	case "deno":
		return Exact("c,config= import-map= cert= location= seed= n,name= root= L,log-level=")
	}
	return Getopt("")
}
