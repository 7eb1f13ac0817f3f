package plan

// Rehearse is like Migrate, and also returns the cluster after each step.
func Rehearse(c Cluster, to Target) (Migration, []Cluster, error) {
	m, err := planMigration(c, to)
	if err != nil || !m.result.Fits {
		result, err := Migrate(c, to)
		return result, nil, err
	}
	var states []Cluster
	for _, s := range m.steps {
		states = append(states, s.after)
	}
	return m.result, states, nil
}
