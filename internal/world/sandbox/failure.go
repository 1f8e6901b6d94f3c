package sandbox

import "strings"

// FixFor reads bubblewrap's complaint.
func FixFor(err error) string {
	said := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case said("Unknown option"):
		return "this bubblewrap is too old; install 0.5 or later, and put it first on PATH"
	case said("mount proc"):
		return "parts of /proc are masked here, as in a container, so the kernel gives the sandbox no /proc of its own; " +
			"start that container with `--security-opt systempaths=unconfined` (Docker), " +
			"`--security-opt unmask=ALL` (Podman) or `procMount: Unmasked` (Kubernetes)"
	case said("Can't find source path"), said("Can't create file"), said("Can't mkdir"):
		return "that path could not be mounted; see that you can read it, and that no other --mount has a link on the way to it"
	}
	return "it needs unprivileged user namespaces: set the sysctl kernel.unprivileged_userns_clone=1 or " +
		"user.max_user_namespaces, on Ubuntu 24.04 load AppArmor's profile for bwrap, and in a container allow them"
}
