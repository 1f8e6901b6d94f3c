package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// isDisk goes by name, so that it holds for a device that isn't there yet.
func isDisk(path string) bool {
	name, ok := strings.CutPrefix(path, "/dev/")
	return ok && slices.ContainsFunc(
		[]string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk", "block/", "root", "nbd", "mtd", "dasd", anyElement},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// disks judges the programs that format, erase or partition a device.
func (c *check) disks() {
	line := c.line()
	says := func(verbs string) bool { return options.AnyAmong(line.Operands, verbs) }
	var wipes bool
	switch family, _, _ := strings.Cut(c.Name, "."); family {
	case "mkfs", "mke2fs", "mkswap", "mkdosfs", "mkntfs", "newfs", "blkdiscard", "pvcreate", "pvremove":
		wipes = true
	case "wipefs":
		wipes = line.Has("all", "offset") && !line.Has("no-act")
	case "sgdisk":
		wipes = line.Has("zap", "zap-all", "clear", "delete")
	case "fdisk", "sfdisk", "gdisk":
		wipes = line.Has("delete") || c.Stdin.Given && !line.Has("list", "dump")
	case "parted":
		wipes = says("mklabel mktable rm mkpart")
	case "cryptsetup":
		wipes = says("luksFormat erase luksErase")
	case "nvme":
		wipes = says("format sanitize")
	case "badblocks":
		wipes = line.Has("w")
	case "hdparm":
		wipes = line.Has("security-erase", "security-erase-enhanced")
	case "diskutil":
		if says("eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk reformat") {
			c.report(diskWipe, "it would erase a disk")
		}
	}
	for _, operand := range line.Operands {
		path, located := c.absolute(operand.Text)
		if !wipes || len(path) > maxPath {
			continue
		}
		// Any device will do here: a volume group's folder has a name of its own.
		device := strings.HasPrefix(filepath.Clean(path), "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
		if device || located && isDisk(c.resolve(path, true)) {
			c.report(diskWipe, "it would erase the device "+operand.Text)
		}
	}
}
