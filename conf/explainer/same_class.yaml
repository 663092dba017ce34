name: same_class
_target_: gnnxai.explainers.same_class.SameClass
