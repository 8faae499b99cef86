package api

import (
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/drover-sched/drover/scheduler"
)

// meters are brought up to date when they are scraped, and cost nothing in between.
type meters struct {
	tasks, nodes, freeCores, spent *prometheus.GaugeVec
	changes                        *prometheus.CounterVec
	downtime                       prometheus.Histogram
	sent                           prometheus.Counter
	// counted is the position in the history that the counters have reached.
	counted uint64
}

func (s *service) metrics() route {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return add.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	m := &meters{
		tasks:     gauge("drover_tasks", "Retained tasks, by state.", "state"),
		nodes:     gauge("drover_nodes", "Nodes, by pool and state.", "pool", "state"),
		freeCores: gauge("drover_pool_free_cores", "Free cores on a pool's open nodes.", "pool"),
		spent:     gauge("drover_pool_spent", "What a pool's VMs have cost, in the currency of its price.", "pool"),
		changes:   add.NewCounterVec(prometheus.CounterOpts{Name: "drover_changes_total", Help: "Committed changes, by kind."}, []string{"kind"}),
		sent:      add.NewCounter(prometheus.CounterOpts{Name: "drover_move_sent_bytes_total", Help: "Bytes that moves have sent."}),
		downtime: add.NewHistogram(prometheus.HistogramOpts{
			Name: "drover_move_downtime_seconds", Help: "How long moves paused their tasks.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 10),
		}),
	}
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	var oneAtATime sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) error {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		s.Cluster.View(m.gauge)
		m.count(s.Cluster.History(m.counted))
		scrape.ServeHTTP(w, r)
		return nil
	}
}

func (m *meters) gauge(state *scheduler.State) {
	tasks := map[string]float64{"pending": 0, "running": 0}
	for _, t := range state.Tasks() {
		tasks[t.Status()]++
	}
	m.tasks.Reset()
	for status, count := range tasks {
		m.tasks.WithLabelValues(status).Set(count)
	}
	m.nodes.Reset()
	for _, n := range state.Nodes() {
		m.nodes.WithLabelValues(string(n.Pool.ID), n.Status()).Inc()
	}
	for _, pool := range describePools(state) {
		m.freeCores.WithLabelValues(string(pool.ID)).Set(float64(pool.FreeCores))
		m.spent.WithLabelValues(string(pool.ID)).Set(pool.Spent)
	}
}

func (m *meters) count(records []scheduler.Record, next uint64) {
	m.counted = next
	for _, record := range records {
		m.changes.WithLabelValues(record.Kind()).Inc()
		if released, ok := record.Change.(*scheduler.Released); ok && released.Figures != nil {
			m.downtime.Observe(released.Figures.Downtime.Seconds())
			m.sent.Add(float64(max(released.Figures.SentBytes, 0)))
		}
	}
}
