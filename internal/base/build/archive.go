package build

// archived is filled in by "git archive", as .gitattributes asks.
const archived = "$Format:%H %ct %(describe:tags=true,match=v[0-9]*)$"
