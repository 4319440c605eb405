return {header_news(), redis.call('TIME')}
