package schedconfig

func (c *checker) mergeAndCheck(defaults, preset, override object) (object, error) {
	return merge(defaults, preset, override, c.opts), nil
}
