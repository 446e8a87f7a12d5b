package reading

import "slices"

// Distinct returns the index of the best part of each instance, among the parts
// of one row. Of equals, that is the first.
func Distinct(parts []*Part) []int {
	chosen, places := make([]int, 0, len(parts)), make(map[string]int, len(parts))
	for i, part := range parts {
		switch place, seen := places[part.Instance]; {
		case part.Instance == "":
		case !seen:
			places[part.Instance], chosen = len(chosen), append(chosen, i)
		case part.worth() > parts[chosen[place]].worth():
			chosen[place] = i
		}
	}
	return withoutTwins(parts, chosen)
}

// withoutTwins pairs each process that is read by its socket with one that is
// read by its exporter and started in the same second, and keeps the better.
func withoutTwins(parts []*Part, chosen []int) []int {
	if !slices.ContainsFunc(chosen, func(i int) bool { return parts[i].Origin.Socket }) {
		return chosen
	}
	kept, unpaired := make([]int, 0, len(chosen)), map[float64][]int{}
	for _, i := range chosen {
		if !parts[i].Origin.Socket {
			continue
		}
		if started := parts[i].Get(Started); started > 0 {
			unpaired[started] = append(unpaired[started], len(kept))
		}
		kept = append(kept, i)
	}
	for _, i := range chosen {
		switch started := parts[i].Get(Started); {
		case parts[i].Origin.Socket:
		case len(unpaired[started]) == 0:
			kept = append(kept, i)
		default:
			if twin := unpaired[started][0]; parts[i].worth() > parts[kept[twin]].worth() {
				kept[twin] = i
			}
			unpaired[started] = unpaired[started][1:]
		}
	}
	return kept
}

// worth ranks what different sources say of one instance.
func (p *Part) worth() (rank int) {
	for _, merit := range [...]bool{p.Get(Instances) > 0, p.Get(Up) > 0, p.Origin.Window > 0, !p.Origin.Stored} {
		if rank *= 2; merit {
			rank++
		}
	}
	return rank
}
