name: gin
_target_: gnnxai.models.gin.GIN
hidden: 32
layers: 2
