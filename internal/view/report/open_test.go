package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/browser"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// BenchmarkOpen times a page from the start of navigation until it has been
// drawn, and then one use of it. Each call printed 4 KiB, which fills the page's budget.
func BenchmarkOpen(b *testing.B) {
	var results []batch.Result
	for n := range 200 {
		results = append(results, resultOf(fmt.Sprint("task", n/2), fmt.Sprint("variant", n%2), batch.Statuses()[n%3%2], new(0.25)))
	}
	for _, each := range []struct {
		name, use string
		write     func(testing.TB, string) string
	}{
		{"run-of-10000-calls", `(e => (e.value = 'output-7777.', e.dispatchEvent(new Event('input'))))(all('input')[0])`, longStory(10_000, 4<<10).write},
		{"batch-of-200-runs", `new Promise(done => (addEventListener('hashchange', done), all('a.cell')[99].click()))`, func(t testing.TB, dir string) string {
			return writeBatch(t, dir, longStory(50, 4<<10), results...)
		}},
	} {
		b.Run(each.name, func(b *testing.B) {
			const drawn = `new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))`
			dir := each.write(b, filepath.Join(b.TempDir(), "runs"))
			began := time.Now()
			page := writePage(b, dir)
			writing := time.Since(began)
			tab := newTab(b, browser.StartChromium(b))
			number := func(expression string) float64 {
				value, err := strconv.ParseFloat(tab.Eval(expression), 64)
				testkit.Must(b, err)
				return value
			}
			var opening, slowest, using float64
			for b.Loop() {
				tab.OpenFile(page, "")
				took := number(drawn)
				opening, slowest = opening+took, max(slowest, took)
				using += number(`(async began => (await ` + each.use + `, await ` + drawn + ` - began))(performance.now())`)
			}
			info, err := os.Stat(page)
			testkit.Must(b, err)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(opening/float64(b.N), "open-ms")
			b.ReportMetric(slowest, "slowest-open-ms")
			b.ReportMetric(using/float64(b.N), "use-ms")
			b.ReportMetric(float64(writing.Milliseconds()), "write-ms")
			b.ReportMetric(float64(info.Size())/(1<<20), "page-MiB")
		})
	}
}
