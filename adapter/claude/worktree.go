package claude

import "strings"

const worktrees = "/.claude/worktrees/"

// worktreeOf returns the worktree that holds a folder, if the vendor made it for
// this workspace (live: stock/worktree).
func (s *session) worktreeOf(dir string) string {
	if s.plan == nil || !s.plan.Stock {
		return ""
	}
	if s.worktree != "" && strings.HasPrefix(dir+"/", s.worktree+"/") {
		return s.worktree
	}
	at := strings.LastIndex(dir, worktrees)
	if at < 0 || !strings.HasPrefix(s.plan.Workdir.Path+"/", dir[:at]+"/") {
		return ""
	}
	name, _, _ := strings.Cut(dir[at+len(worktrees):], "/")
	// A run that began in a worktree keeps its own folder.
	if root := dir[:at] + worktrees + name; !strings.HasPrefix(s.plan.Workdir.Path+"/", root+"/") {
		return root
	}
	return ""
}

// follow notes what a call that ran has changed about the session.
func (s *session) follow(c *call, result []byte) {
	var moved struct {
		Path string `json:"worktreePath"`
	}
	switch {
	case schedules(c.Name):
		s.scheduled = true
	case c.Name == exitWorktree && c.AgentID == "":
		s.worktree = ""
	case c.Name == enterWorktree && c.AgentID == "" && decode(result, &moved):
		s.worktree = moved.Path
		s.Warn("WORKTREE", "the agent now works in the git worktree %s, so its changes are there", moved.Path)
	}
}
