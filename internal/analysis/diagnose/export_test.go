package diagnose

import "kafkatap/internal/analysis/identity"

// SettingNames returns all that advice may call a setting of one library.
func SettingNames(of identity.Library) (names []string) {
	for _, s := range settings {
		names = append(names, library(of).own(s))
	}
	return withoutEmpty(names)
}
