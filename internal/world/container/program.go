package container

import (
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
)

// ownProgram returns the mounts that bring this program into an image, and its command
// there. It takes this machine's C library along, since the image may have an older one, or none.
func ownProgram() (mounts []Mount, argv []string, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	mounts, argv = []Mount{{From: program, To: ours + "/metaharness"}}, []string{ours + "/metaharness"}
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return nil, nil, err
	}
	seen := map[string]bool{program: true}
	for line := range strings.Lines(string(maps)) {
		_, file, mapped := strings.Cut(strings.TrimSpace(line), " /")
		if file = "/" + file; !mapped || seen[file] {
			continue
		}
		seen[file] = true
		name := libraryName(file)
		if name == "" {
			continue
		}
		mounts = append(mounts, Mount{From: file, To: ours + "/lib/" + name})
		if strings.HasPrefix(filepath.Base(file), "ld-") {
			argv = append([]string{ours + "/lib/" + name, "--library-path", ours + "/lib"}, argv...)
		}
	}
	return mounts, argv, nil
}

// libraryName is the name by which programs ask for a library, and empty for any other file.
func libraryName(path string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	names, _ := file.DynString(elf.DT_SONAME) // then there is none
	return strings.Join(names, "")
}
