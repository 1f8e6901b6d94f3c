package options

// search is what grep and its kin have in common.
const search = "e,regexp= f,file= l,files-with-matches m,max-count= A,after-context= B,before-context= C,context= "

// These are what each database's clients have in common.
const (
	pgConnection    = "h,host= p,port= U,username= d,dbname= V,version help "
	mysqlConnection = "h,host= P,port= u,user= p,password? S,socket= protocol= login-path= V,version I,help "
)

// Of gives the spec of a program, or of a subcommand such as "git rm". It lists the
// options that take a value, and the switches that a guard asks about. A program
// that is not known is taken to have only switches.
//
// The tables are switches, which cost nothing when the program starts.
func Of(program string) Spec {
	switch program {
	case "rm":
		return Getopt("r,R,recursive")
	case "chmod", "chown", "chgrp", "chattr", "setfacl":
		return Getopt("R,recursive reference= from=")
	case "cp", "mv", "ditto":
		return Getopt("t,target-directory= T,no-target-directory S,suffix= sparse= no-preserve= n,no-clobber i,interactive b,backup?")
	case "ln", "link":
		return Getopt("t,target-directory= T,no-target-directory S,suffix= s,symbolic")
	case "install":
		return Getopt("t,target-directory= T,no-target-directory S,suffix= m,mode= o,owner= g,group= s,strip " +
			"strip-program=")
	case "mkdir", "mkfifo":
		return Getopt("m,mode=")
	case "touch":
		return Getopt("r,reference= d,date= t= time=")
	case "truncate":
		return Getopt("s,size= r,reference=")
	case "shred":
		return Getopt("s,size= n,iterations= random-source=")
	case "fallocate":
		return Getopt("l,length= o,offset=")
	case "cat":
		return Getopt("u")
	case "tee":
		return Getopt("a,append")
	case "mktemp":
		return Getopt("p= tmpdir? suffix= t d,directory")
	case "readlink", "realpath":
		return Getopt("f,e,m,canonicalize-existing,canonicalize-missing,canonicalize")
	case "ls":
		return Getopt("a,all A,almost-all d,directory")
	case "fd":
		return Exact("x,X,exec-batch,exec=$ e,extension= t,type= E,exclude= d,max-depth= S,size=")
	case "gzip", "gunzip", "bzip2", "xz":
		return Getopt("f,force z,compress t,test c,to-stdout,stdout k,keep l,list S,suffix= T,threads= F,format= " +
			"C,check= M,memlimit=")
	case "tar", "gtar", "bsdtar":
		return Getopt("c,create r,append u,update x,get,extract O,to-stdout remove-files f,file= C,directory= " +
			"T,files-from= X,exclude-from= exclude= add-file= b,blocking-factor= F,info-script= " +
			"g,listed-incremental= H,format= I,use-compress-program= K,starting-file= L,tape-length= " +
			"N,after-date,newer= V,label= newer-mtime= mtime= mode= owner= group= sort= strip-components= " +
			"suffix= xform,transform= to-command= warning= exclude-tag= exclude-ignore= t,list")
	case "zip":
		return Getopt("x,exclude= i,include= b,temp-path= n,suffixes= P,password= t,from-date= Z,compression-method=")
	case "unzip":
		return Getopt("d= P=")
	case "scp":
		return Getopt("i= F= o= P= J= c= l= S= D= X=")
	case "rsync":
		return Exact("n,dry-run remove-source-files " +
			"del,delete-before,delete-during,delete-delay,delete-after,delete-excluded,delete e,rsh= " +
			"f,filter= exclude= include= exclude-from= include-from= files-from= chmod= chown= B,block-size= " +
			"M,remote-option= T,temp-dir= backup-dir= suffix= bwlimit= compare-dest= copy-dest= link-dest= " +
			"compress-level= info= debug= log-file= max-delete= max-size= min-size= out-format= partial-dir= " +
			"password-file= port= rsync-path= timeout= contimeout= usermap= groupmap=")
	case "patch":
		return Getopt("p,strip= i,input= o,output= d,directory= r,reject-file= B,prefix= D,ifdef= F,fuzz= g,get= " +
			"V,version-control= Y,basename-prefix= z,suffix= quoting-style= read-only= reject-format= " +
			"v,version")
	case "diff":
		return Getopt("x,exclude= I,ignore-matching-lines= X,exclude-from= from-file= to-file= C= U= W,width= " +
			"F,show-function-line= L,label= S,starting-file= D,ifdef= tabsize= line-format= horizon-lines= " +
			"palette=")
	case "sort":
		return Getopt("o,output= k,key= t,field-separator= S,buffer-size= T,temporary-directory= files0-from= " +
			"random-source= sort= batch-size= compress-program= parallel=")
	case "grep", "egrep", "fgrep", "zgrep":
		return Getopt(search + "v,invert-match L,files-without-match E,extended-regexp z,null-data include= exclude= " +
			"exclude-dir= exclude-from= d,directories= D,devices= label= binary-files= " +
			"group-separator= U,binary Z,null")
	case "rg", "ag", "ack":
		return Exact(search + "v,invert-match files-without-match files g,glob= iglob= t,type= T,type-not= r,replace= " +
			"E,encoding= j,threads= M,max-columns= d,max-depth= color= sort= type-add= ignore-file=")
	case "sed", "gsed":
		return Getopt("e,expression= f,file= i,I,in-place? l,line-length=")
	case "awk", "gawk", "mawk":
		return Getopt("f,file= F,field-separator= v,assign= i,include= e,source= l,load=")
	case "jq":
		return Exact("f,from-file=")
	case "yq":
		return Exact("i,in-place,inplace")
	case "openssl":
		return SingleDash("in= out=")
	case "prettier", "shfmt":
		return Exact("w,write")
	case "gofmt", "goimports", "clang-format", "yamlfmt":
		return SingleDash("w,i,write")
	case "curl", "fetch", "http", "https", "xh", "aria2c":
		return Getopt("o,output= output-dir= O,remote-name w,write-out= T,upload-file= d,data= data-binary= " +
			"data-urlencode= json= F,form= H,header= K,config= X,request= u,user= A,user-agent= e,referer= " +
			"m,max-time= b,cookie= c,cookie-jar= x,proxy= retry= proto= I,head")
	case "wget":
		return Getopt("O,output-document= o,output-file= P,directory-prefix= post-file= body-file= a,append-output= " +
			"t,tries= T,timeout= U,user-agent= header= user=")
	case "wipefs":
		return Getopt("a,all o,offset= n,no-act t,types= O,output=")
	case "sgdisk":
		return Exact("Z,zap-all z,zap o,clear d,delete=")
	case "fdisk", "sfdisk", "gdisk":
		return Getopt("delete l,list d,dump")
	case "badblocks":
		return Getopt("w")
	case "hdparm":
		return Exact("security-erase security-erase-enhanced")
	case "claude", "claude-code":
		return Exact("s,scope=")
	case "psql":
		return Getopt("c,command= f,file= v,variable,set= d,dbname= h,host= p,port= U,username= o,output= L,log-file= " +
			"F,field-separator= R,record-separator= P,pset= T,table-attr= field-separator-zero record-separator-zero " +
			"S,single-line l,list V,version help?")
	case "dropdb":
		return Getopt(pgConnection + "maintenance-db=")
	case "pg_restore":
		return Getopt("c,clean l,list f,file= F,format= j,jobs= n,schema= N= t,table= T= I= L= P= S= " + pgConnection)
	case "mysql", "mariadb":
		return Getopt("e,execute= init-command= D,database= delimiter= " + mysqlConnection + "dns-srv-name=")
	case "mysqladmin", "mariadb-admin":
		return Getopt(mysqlConnection + "i,sleep= c,count=")
	case "git":
		return Exact("h,help v,version C= c= git-dir= work-tree= namespace= config-env= super-prefix= attr-source= " +
			"shallow-file=").Leading()
	case "git checkout":
		return Git("f,force b= B= orphan= d,detach t,track? p,patch 2,ours 3,theirs conflict= pathspec-from-file=")
	case "git restore":
		return Git("W,worktree S,staged s,source= p,patch 2,ours 3,theirs conflict= pathspec-from-file=")
	case "git rm":
		return Git("f,force n,dry-run cached pathspec-from-file=")
	case "git clone":
		return Git("b,branch= depth= o,origin= c,config= j,jobs= reference= filter= template= separate-git-dir= " +
			"shallow-since= u,upload-pack=")
	case "git ls-files":
		return Git("d,deleted u,unmerged o,others i,ignored x,exclude= X,exclude-from=")
	case "git grep":
		return Git(search + "v,invert-match L,files-without-match max-depth= threads=")
	}
	return ofLauncher(program)
}
